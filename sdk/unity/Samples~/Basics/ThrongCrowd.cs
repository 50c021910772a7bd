using System;
using System.Collections.Generic;
using UnityEngine;

namespace Throng.Samples
{
    /// <summary>Joins a gateway, shows every entity in view, and sends the arrow keys and the space bar as input.</summary>
    public sealed class ThrongCrowd : MonoBehaviour
    {
        [Tooltip("The gateway's HTTP address.")]
        public string Url = "http://127.0.0.1:7400";

        [Tooltip("What `throng ticket` prints. A ticket works once. A real game calls Join with a ticket from its backend.")]
        public string Ticket = "";

        [Tooltip("Each entity is shown as the prefab named after its archetype, or `player`, or else as a capsule.")]
        public GameObject[] Prefabs = Array.Empty<GameObject>();

        private readonly Dictionary<ThrongId, Transform> shown = new Dictionary<ThrongId, Transform>();
        private ThrongClient client;

        public void Join(string url, string ticket)
        {
            if (client == null) client = ThrongClient.Connect(url, ticket);
            else client.Reconnect(url, ticket);
        }

        private void Start()
        {
            if (Ticket != "") Join(Url, Ticket);
        }

        private void Update()
        {
            if (client == null) return;
            client.Update();
            foreach (ThrongEvent happened in client.Events)
            {
                switch (happened.Kind)
                {
                    case ThrongEventKind.Connected when client.Welcome.Value.Engine != ThrongEngine.Unity:
                        Debug.LogError("This sample needs `engine: unity` in the world file.");
                        break;
                    case ThrongEventKind.Entered when client.TryGetEntity(happened.Entity, out ThrongEntity entity):
                        shown[entity.Id] = Spawn(entity).transform;
                        break;
                    case ThrongEventKind.Left when shown.Remove(happened.Entity, out Transform gone):
                        Destroy(gone.gameObject);
                        break;
                    case ThrongEventKind.Closed:
                        Debug.LogError(client.CloseReason);
                        break;
                }
            }
            foreach (ThrongEntity entity in client.Entities)
            {
                shown[entity.Id].SetPositionAndRotation(ToUnity(entity.Position), Quaternion.LookRotation(ToUnity(entity.Facing)));
            }
            client.SetInput(new ThrongInput
            {
                MoveX = Input.GetAxis("Horizontal"),
                MoveY = Input.GetAxis("Vertical"),
                Buttons = (ushort)(Input.GetButton("Jump") ? 1 : 0),
            });
        }

        // The editor keeps a native library loaded between plays, so the client must not outlive its component.
        private void OnDisable()
        {
            client?.Dispose();
            client = null;
            foreach (Transform each in shown.Values)
            {
                if (each != null) Destroy(each.gameObject);
            }
            shown.Clear();
        }

        private void OnApplicationQuit()
        {
            OnDisable();
            ThrongClient.Finish(TimeSpan.FromSeconds(1));
        }

        private GameObject Spawn(ThrongEntity entity)
        {
            string wanted = entity.Kind == ThrongKind.Npc ? client.ArchetypeName(entity.Archetype) : "player";
            GameObject prefab = Array.Find(Prefabs, each => each != null && each.name == wanted);
            return prefab != null ? Instantiate(prefab) : GameObject.CreatePrimitive(PrimitiveType.Capsule);
        }

        private static Vector3 ToUnity(ThrongVector vector) => new Vector3(vector.X, vector.Y, vector.Z);
    }
}
