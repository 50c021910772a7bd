using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using UnityEngine;

namespace Throng.Samples
{
    /// <summary>
    /// A game server. Players start where this object stands, walk on the level, strike the NPCs within reach, and get each
    /// kill's loot once. The key comes from THRONG_GAME_KEY, so that no build holds it.
    /// </summary>
    public sealed class ThrongGameServer : MonoBehaviour
    {
        [Tooltip("The gateways' gRPC addresses, with commas between.")]
        public string Gateways = "127.0.0.1:7402";

        public float MetresPerSecond = 5, ReachMetres = 3, Damage = 25;

        private readonly Dictionary<ulong, Player> players = new Dictionary<ulong, Player>();
        private ThrongServer server;

        private void OnEnable()
        {
            string key = Environment.GetEnvironmentVariable("THRONG_GAME_KEY");
            if (key == null) Debug.LogError("Set THRONG_GAME_KEY to what `throng key game` prints, and start Unity again.");
            else server = ThrongServer.Start(Gateways, key);
        }

        private void OnDisable()
        {
            server?.Dispose();
            server = null;
            players.Clear();
        }

        private void Update()
        {
            if (server == null) return;
            while (server.TryPoll(out ThrongServerEvent happened))
            {
                Handle(happened);
                if (happened.Key != null) server.Acknowledge(happened.Key);
            }
            foreach (KeyValuePair<ulong, Player> each in players)
            {
                server.TryGetInput(each.Key, out ThrongInput input);
                // A real game moves a CharacterController here, and so keeps players out of walls.
                Vector3 velocity = Vector3.ClampMagnitude(new Vector3(input.MoveX, 0, input.MoveY), 1) * MetresPerSecond;
                each.Value.Position += velocity * Time.deltaTime;
                server.SetPlayer(new ThrongPlayer { Id = each.Key, Position = From(each.Value.Position), Velocity = From(velocity) });
            }
            server.Flush();
        }

        private void Handle(in ThrongServerEvent happened)
        {
            switch (happened.Kind)
            {
                case ThrongServerEventKind.Joined when !happened.IsSpectator:
                    players.TryAdd(happened.Player, new Player { Position = transform.position });
                    break;
                case ThrongServerEventKind.Left:
                    players.Remove(happened.Player);
                    server.RemovePlayer(happened.Player);
                    break;
                case ThrongServerEventKind.Input when happened.Buttons != 0:
                    Strike(happened.Player);
                    break;
                case ThrongServerEventKind.Death when happened.Player != 0:
                    GrantLoot(happened);
                    break;
                case ThrongServerEventKind.Disconnected or ThrongServerEventKind.Failed or ThrongServerEventKind.Error:
                    Debug.LogError(happened.Reason);
                    break;
            }
        }

        private void Strike(ulong id)
        {
            // The client decides how often its input changes, so the server sets the pace.
            if (!players.TryGetValue(id, out Player player) || server.Tick < player.NextStrikeTick) return;
            player.NextStrikeTick = server.Tick + server.TickRateHz / 2;
            foreach (ThrongNpc npc in server.GetNearby(id, asSeen: true))
            {
                if (npc.DistanceMetres <= ReachMetres) server.Damage(npc.Id, Damage, id);
            }
        }

        // A real game stores the key and the loot in one transaction of its database.
        private static void GrantLoot(in ThrongServerEvent death)
        {
            string ledger = Path.Combine(Application.persistentDataPath, "ledger.txt");
            string entry = $"{death.Key} {death.Player} {death.Archetype}";
            if (File.Exists(ledger) && File.ReadLines(ledger).Contains(entry)) return;
            File.AppendAllLines(ledger, new[] { entry });
            Debug.Log($"Player {death.Player} looted a {death.Archetype}.");
        }

        private static ThrongVector From(Vector3 vector) => new ThrongVector(vector.x, vector.y, vector.z);

        private sealed class Player
        {
            public Vector3 Position;
            public ulong NextStrikeTick;
        }
    }
}
