#nullable enable

using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static Throng.ThrongException;

namespace Throng
{
    /// <summary>
    /// A game server's connection to a cluster. It reconnects, repeats commands and renews players by itself. Call
    /// <see cref="TryPoll"/> every frame until it is false. Only Dispose blocks. Any thread may use the server, but only
    /// one at a time.
    /// </summary>
    public sealed class ThrongServer : IDisposable
    {
        private readonly ServerHandle handle;
        private readonly NameCache names = new NameCache();
        private readonly Dictionary<string, byte[]> encodedFactions = new Dictionary<string, byte[]>();
        private readonly byte[] inputPayload = new byte[Native.MaxPayloadBytes];
        private NativeNpc[] nativeNpcs = new NativeNpc[64];
        private ThrongNpc[] npcs = new ThrongNpc[64];

        private ThrongServer(IntPtr server) => handle = new ServerHandle(server);

        /// <summary>Whether there is a stream. Players, commands and acknowledgements wait for one.</summary>
        public bool IsConnected => Status.IsConnected != 0;

        /// <summary>The latest tick received.</summary>
        public ulong Tick => Status.Tick;

        /// <summary>The world's ticks a second, or 0 until the first Connected event.</summary>
        public uint TickRateHz => Status.TickRateHz;

        private NativeServerStatus Status
        {
            get
            {
                Check(Native.throng_server_get_status(handle, out NativeServerStatus status, SizeOf<NativeServerStatus>.Bytes));
                return status;
            }
        }

        /// <summary>
        /// Starts to connect, and returns at once. <paramref name="gateways"/> has one or more <c>host:port</c> or
        /// <c>https://</c> URLs with commas between, which are tried in turn. <paramref name="key"/> is what
        /// <c>throng key game</c> prints.
        /// </summary>
        public static ThrongServer Start(string gateways, string key, ThrongServerOptions? options = null)
        {
            Native.CheckLibrary();
            options ??= new ThrongServerOptions();
            NativeServerOptions native = options.ToNative();
            Check(Native.throng_server_start(
                ref NativeText.Encode(gateways, nameof(gateways))[0],
                ref NativeText.Encode(key, nameof(key))[0],
                ref NativeText.Encode(options.Name, nameof(options.Name))[0],
                ref NativeText.Encode(options.AuthoritiesPem, nameof(options.AuthoritiesPem))[0],
                ref native,
                SizeOf<NativeServerOptions>.Bytes,
                out IntPtr server));
            return new ThrongServer(server);
        }

        /// <summary>Takes the next event. Polling also sends what is queued, and keeps the players alive.</summary>
        public bool TryPoll(out ThrongServerEvent happened)
        {
            if (!IsFound(Native.throng_server_poll(handle, out NativeServerEvent native, SizeOf<NativeServerEvent>.Bytes)))
            {
                happened = default;
                return false;
            }
            bool hasReason = native.Outcome == ThrongOutcome.Refused || native.Kind is ThrongServerEventKind.Disconnected
                or ThrongServerEventKind.Failed or ThrongServerEventKind.Error or ThrongServerEventKind.Map;
            happened = new ThrongServerEvent(native, names, hasReason ? ReadReason() : "");
            return true;
        }

        /// <summary>The whole of the last polled event, with the field names of game.proto. Null if there was none.</summary>
        public string? GetEventJson() =>
            NativeText.Read((ref byte buffer, nuint capacity, out nuint length) =>
                Native.throng_server_get_event_json(handle, ref buffer, capacity, out length));

        /// <summary>Says that the game has stored the event with this key. Until then the cluster keeps the event.</summary>
        public void Acknowledge(string key) =>
            Check(Native.throng_server_acknowledge(handle, ref NativeText.Encode(key, nameof(key))[0]));

        /// <summary>Says that the game could not store the event with this key. It comes again in about a second.</summary>
        public void Redeliver(string key) =>
            Check(Native.throng_server_redeliver(handle, ref NativeText.Encode(key, nameof(key))[0]));

        /// <summary>Adds a player, or replaces all that was set for it. Only a change is sent.</summary>
        public void SetPlayer(in ThrongPlayer player)
        {
            string faction = player.Faction ?? "";
            if (!encodedFactions.TryGetValue(faction, out byte[] encoded))
            {
                encoded = encodedFactions[faction] = NativeText.Encode(faction, nameof(player.Faction));
            }
            NativePlayer native = player.ToNative();
            Check(Native.throng_server_set_player(handle, ref native, SizeOf<NativePlayer>.Bytes, ref encoded[0]));
        }

        /// <summary>Takes a player out of the world.</summary>
        public void RemovePlayer(ulong player) => Check(Native.throng_server_remove_player(handle, player));

        /// <summary>
        /// Takes points of health from an NPC, in the name of a player, or of nobody for 0. The damage takes effect once,
        /// and the number returned comes in one Outcome event.
        /// </summary>
        public ulong Damage(ThrongLife target, float amount, ulong attacker)
        {
            Check(Native.throng_server_damage(handle, target.Npc, target.Life, amount, attacker, out ulong command));
            return command;
        }

        /// <summary>
        /// As <see cref="Damage"/>, for any command of game.proto, such as
        /// <c>{"spawn": {"archetype": "wolf", "position": {"x": 40, "y": 25}}}</c>.
        /// </summary>
        public ulong Command(string json)
        {
            Check(Native.throng_server_command(handle, ref NativeText.Encode(json, nameof(json))[0], out ulong command));
            return command;
        }

        /// <summary>Sends up to 64 KiB to the client of a player, or to every client for 0.</summary>
        public void SendMessage(ulong player, ReadOnlySpan<byte> payload)
        {
            ref byte first = ref payload.IsEmpty ? ref inputPayload[0] : ref MemoryMarshal.GetReference(payload);
            Check(Native.throng_server_send_message(handle, player, ref first, (nuint)payload.Length));
        }

        /// <summary>Asks for a Map event, with a GetMapRequest such as <c>{"name": "main"}</c>. It needs a stream.</summary>
        public void RequestMap(string json) =>
            Check(Native.throng_server_request_map(handle, ref NativeText.Encode(json, nameof(json))[0]));

        /// <summary>Sends what is queued now, rather than at the next poll.</summary>
        public void Flush() => Check(Native.throng_server_flush(handle));

        /// <summary>The latest input of a player's client, exactly as it was sent. False if the player has no client.</summary>
        public bool TryGetInput(ulong player, out ThrongInput input)
        {
            bool isFound = IsFound(Native.throng_server_get_input(handle, player, out NativeInput native, SizeOf<NativeInput>.Bytes));
            input = isFound ? ThrongInput.From(native) : default;
            return isFound;
        }

        /// <summary>The payload of that input. The next call overwrites it.</summary>
        public ReadOnlySpan<byte> GetInputPayload(ulong player) =>
            IsFound(Native.throng_server_get_input_payload(
                handle, player, ref inputPayload[0], (nuint)inputPayload.Length, out nuint length))
                ? inputPayload.AsSpan(0, (int)length)
                : default;

        /// <summary>
        /// The living NPCs near a player, in order of id. With <paramref name="asSeen"/>, they are where the player's client
        /// drew them when it sent its latest input, which is the fair test of a hit. The next call overwrites them.
        /// </summary>
        public ReadOnlySpan<ThrongNpc> GetNearby(ulong player, bool asSeen = false)
        {
            ThrongResult result;
            nuint count;
            while ((result = Native.throng_server_get_nearby(
                handle, player, asSeen ? 1u : 0, ref nativeNpcs[0], SizeOf<NativeNpc>.Bytes, (nuint)nativeNpcs.Length, out count))
                == ThrongResult.BufferTooSmall)
            {
                (nativeNpcs, npcs) = (new NativeNpc[2 * (int)count], new ThrongNpc[2 * (int)count]);
            }
            Check(result);
            for (int index = 0; index < (int)count; index++)
            {
                npcs[index] = new ThrongNpc(nativeNpcs[index], names);
            }
            return npcs.AsSpan(0, (int)count);
        }

        /// <summary>All that is known of a living NPC near a player: the Npc of game.proto. Null if it is not near.</summary>
        public string? GetNpcJson(ulong player, ulong npc) =>
            NativeText.Read((ref byte buffer, nuint capacity, out nuint length) =>
                Native.throng_server_get_npc_json(handle, player, npc, ref buffer, capacity, out length));

        /// <summary>The world's maps, archetypes and settings: the Welcome of game.proto. Null until the first stream.</summary>
        public string? GetWelcomeJson() =>
            NativeText.Read((ref byte buffer, nuint capacity, out nuint length) =>
                Native.throng_server_get_welcome_json(handle, ref buffer, capacity, out length));

        /// <summary>Sends what is queued and closes the stream, which takes up to a second.</summary>
        public void Dispose() => handle.Dispose();

        private string ReadReason() =>
            NativeText.Read((ref byte buffer, nuint capacity, out nuint length) =>
                Native.throng_server_get_event_reason(handle, ref buffer, capacity, out length)) ?? "";
    }
}
