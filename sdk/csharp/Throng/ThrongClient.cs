#nullable enable

using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static Throng.ThrongException;

namespace Throng
{
    /// <summary>
    /// One connection to a gateway. Call <see cref="Update"/> once a frame: all that you read stays as it is until
    /// the next. Nothing blocks or calls back. Any thread may use it, but only one at a time.
    /// </summary>
    public sealed class ThrongClient : IDisposable
    {
        private readonly ClientHandle handle;
        private readonly Dictionary<ulong, string> names = new Dictionary<ulong, string>();
        private readonly Dictionary<string, byte[]> encodedFactNames = new Dictionary<string, byte[]>();
        private readonly ThrongFact[] facts = new ThrongFact[Native.MaxFacts];
        private readonly ThrongTelegraph[] telegraphs = new ThrongTelegraph[Native.MaxTelegraphs];
        private readonly ThrongModifier[] modifiers = new ThrongModifier[Native.MaxModifiers];
        private ThrongEntity[] entities = new ThrongEntity[256];
        private ThrongEvent[] events = new ThrongEvent[256];
        private byte[] messages = new byte[4096];
        private NativeFrame frame;

        private ThrongClient(IntPtr client) => handle = new ClientHandle(client);

        /// <summary>The state of the connection.</summary>
        public ThrongState State => frame.State;

        /// <summary>Why the connection closed.</summary>
        public ThrongCause CloseCause => frame.CloseCause;

        /// <summary>Why the connection closed, as readable text. Null while it is open.</summary>
        public string? CloseReason { get; private set; }

        /// <summary>Null until the login is accepted.</summary>
        public ThrongWelcome? Welcome { get; private set; }

        /// <summary>Null until the player is placed, and perhaps for a moment between two spaces.</summary>
        public ThrongSpace? Space { get; private set; }

        /// <summary>Whether some of the view has yet to arrive, as after joining or being moved far.</summary>
        public bool IsLoading => frame.IsLoading != 0 || Space is null;

        /// <summary>The server's clock, as best known. It is too large for a float, and never runs backwards.</summary>
        public double WorldTimeSeconds => frame.WorldTimeSeconds;

        /// <summary>The time to draw: world time less the latency, its jitter and the send period.</summary>
        public double RenderTimeSeconds => frame.RenderTimeSeconds;

        /// <summary>The median of recent pings, or 0 before the first.</summary>
        public float RoundTripSeconds => frame.RoundTripSeconds;

        /// <summary>The total payload received, without QUIC's overhead.</summary>
        public ulong BytesReceived => frame.BytesReceived;

        /// <summary>What has happened since the update before. The next update overwrites it.</summary>
        public ReadOnlySpan<ThrongEvent> Events => events.AsSpan(0, (int)frame.EventCount);

        /// <summary>Every entity in view, at the render time and unordered. The next update overwrites it.</summary>
        public ReadOnlySpan<ThrongEntity> Entities => entities.AsSpan(0, (int)frame.EntityCount);

        /// <summary>
        /// Makes later connections to an <c>https://</c> URL trust only the authorities whose certificates are in
        /// <paramref name="pem"/>, in place of the system's. It applies to every client of this process.
        /// </summary>
        public static void TrustAuthorities(string pem)
        {
            Native.CheckLibrary();
            Check(Native.throng_trust_authorities(ref NativeText.Encode(pem, nameof(pem))[0]));
        }

        /// <summary>
        /// Starts to connect to the gateway at a URL such as <c>https://play.example.com</c>, and returns at once. A
        /// later update has the event Connected or Closed. A ticket works once. With <c>http://</c>, anyone on the path
        /// could swap the pin, so on the internet use <c>https://</c> or <see cref="ConnectPinned"/>.
        /// </summary>
        public static ThrongClient Connect(string url, string ticket)
        {
            Native.CheckLibrary();
            Check(Native.throng_connect(
                ref NativeText.Encode(url, nameof(url))[0],
                ref NativeText.Encode(ticket, nameof(ticket))[0],
                out IntPtr client));
            return new ThrongClient(client);
        }

        /// <summary>
        /// As <see cref="Connect"/>, with what your backend read from the gateway's <c>/join</c>: its UDP address as
        /// <c>host:port</c>, and the SHA-256 of its certificate as 64 hex digits.
        /// </summary>
        public static ThrongClient ConnectPinned(string address, string pin, string ticket)
        {
            Native.CheckLibrary();
            Check(Native.throng_connect_pinned(
                ref NativeText.Encode(address, nameof(address))[0],
                ref NativeText.Encode(pin, nameof(pin))[0],
                ref NativeText.Encode(ticket, nameof(ticket))[0],
                out IntPtr client));
            return new ThrongClient(client);
        }

        /// <summary>
        /// Waits until every disposed client has closed its connection, which takes up to half a second. Call it before the
        /// program exits. False if the time ran out.
        /// </summary>
        public static bool Finish(TimeSpan timeout)
        {
            double milliseconds = timeout == System.Threading.Timeout.InfiniteTimeSpan
                ? uint.MaxValue
                : Math.Clamp(timeout.TotalMilliseconds, 0, uint.MaxValue);
            return IsFound(Native.throng_finish((uint)milliseconds));
        }

        /// <summary>
        /// Drops the connection, in any state, and starts another with a new ticket. The next update has a Left for
        /// each entity, and a later one has Connected or Closed. The input carries over.
        /// </summary>
        public void Reconnect(string url, string ticket) =>
            Check(Native.throng_reconnect(
                handle, ref NativeText.Encode(url, nameof(url))[0], ref NativeText.Encode(ticket, nameof(ticket))[0]));

        /// <summary>As <see cref="Reconnect"/>, with a pin. A gateway that has restarted has a new one.</summary>
        public void ReconnectPinned(string address, string pin, string ticket) =>
            Check(Native.throng_reconnect_pinned(
                handle,
                ref NativeText.Encode(address, nameof(address))[0],
                ref NativeText.Encode(pin, nameof(pin))[0],
                ref NativeText.Encode(ticket, nameof(ticket))[0]));

        /// <summary>Begins a frame. The connection stays up without it, as during a long load.</summary>
        public void Update()
        {
            Check(Native.throng_update(handle, out NativeFrame next, SizeOf<NativeFrame>.Bytes));
            Grow(ref entities, (int)next.EntityCount);
            Grow(ref events, (int)next.EventCount);
            frame = next;
            if (State == ThrongState.Connecting)
            {
                // Each gateway has name tables of its own.
                names.Clear();
                (Welcome, CloseReason) = (null, null);
            }
            Check(Native.throng_get_entities(
                handle, RenderTimeSeconds, ref entities[0], SizeOf<ThrongEntity>.Bytes, (nuint)entities.Length, out _));
            ReadSpace(hasChanged: ReadEvents());
        }

        /// <summary>
        /// Says what the player is doing from now on, with up to 256 bytes of the game's own. Input is a state and not
        /// a queue, so for something that must count once, raise a counter in the payload.
        /// </summary>
        public void SetInput(in ThrongInput input, ReadOnlySpan<byte> payload = default)
        {
            NativeInput native = input.ToNative();
            ref byte first = ref payload.IsEmpty ? ref messages[0] : ref MemoryMarshal.GetReference(payload);
            Check(Native.throng_set_input(
                handle, ref native, SizeOf<NativeInput>.Bytes, ref first, (nuint)payload.Length));
        }

        /// <summary>Asks an NPC to plan again. False if it is not in view, or five requests are unsent.</summary>
        public bool RequestReplan(ThrongId npc) =>
            npc.Kind == ThrongKind.Npc && IsFound(Native.throng_request_replan(handle, npc.Number));

        /// <summary>One entity at the render time. False if it is not in view.</summary>
        public bool TryGetEntity(ThrongId id, out ThrongEntity entity) =>
            TryGetEntity(id, RenderTimeSeconds, out entity);

        /// <summary>
        /// One entity at any world time. Up to half a second before the render time is as exact, and a later time is a
        /// forecast.
        /// </summary>
        public bool TryGetEntity(ThrongId id, double timeSeconds, out ThrongEntity entity)
        {
            entity = default;
            return id.Kind != ThrongKind.None && IsFound(Native.throng_find_entity(
                handle, (uint)id.Kind, id.Number, timeSeconds, out entity, SizeOf<ThrongEntity>.Bytes));
        }

        /// <summary>An NPC's public facts, or none if it is not in view. The next call overwrites them.</summary>
        public ReadOnlySpan<ThrongFact> GetFacts(ThrongId npc) =>
            npc.Kind == ThrongKind.Npc && IsFound(Native.throng_get_facts(
                handle, npc.Number, ref facts[0], SizeOf<ThrongFact>.Bytes, (nuint)facts.Length, out nuint count))
                ? facts.AsSpan(0, (int)count)
                : default;

        /// <summary>One public fact of an NPC in view, by its name in any ASCII letter case.</summary>
        public bool TryGetFact(ThrongId npc, string name, out ThrongFact fact)
        {
            if (!encodedFactNames.TryGetValue(name, out byte[] encoded))
            {
                encoded = encodedFactNames[name] = NativeText.Encode(name, nameof(name));
            }
            fact = default;
            return npc.Kind == ThrongKind.Npc && IsFound(
                Native.throng_find_fact(handle, npc.Number, ref encoded[0], out fact, SizeOf<ThrongFact>.Bytes));
        }

        /// <summary>An NPC's telegraphs at the render time. The next call overwrites them.</summary>
        public ReadOnlySpan<ThrongTelegraph> GetTelegraphs(ThrongId npc) => GetTelegraphs(npc, RenderTimeSeconds);

        /// <summary>An NPC's telegraphs at any world time, such as that of a Telegraph event.</summary>
        public ReadOnlySpan<ThrongTelegraph> GetTelegraphs(ThrongId npc, double timeSeconds) =>
            npc.Kind == ThrongKind.Npc && IsFound(Native.throng_get_telegraphs(
                handle,
                npc.Number,
                timeSeconds,
                ref telegraphs[0],
                SizeOf<ThrongTelegraph>.Bytes,
                (nuint)telegraphs.Length,
                out nuint count))
                ? telegraphs.AsSpan(0, (int)count)
                : default;

        /// <summary>An NPC's public modifiers, or none if it is not in view. The next call overwrites them.</summary>
        public ReadOnlySpan<ThrongModifier> GetModifiers(ThrongId npc) =>
            npc.Kind == ThrongKind.Npc && IsFound(Native.throng_get_modifiers(
                handle, npc.Number, ref modifiers[0], SizeOf<ThrongModifier>.Bytes, (nuint)modifiers.Length, out nuint count))
                ? modifiers.AsSpan(0, (int)count)
                : default;

        /// <summary>The name of a modifier. On a bad network a new one may be null for a moment.</summary>
        public string? ModifierName(uint index) => Name(NativeTable.Modifiers, index);

        /// <summary>The name of an NPC's archetype. On a bad network a new one may be null for a moment.</summary>
        public string? ArchetypeName(uint archetype) => Name(NativeTable.Archetypes, archetype);

        /// <summary>The name of an NPC's action. On a bad network a new one may be null for a moment.</summary>
        public string? ActionName(uint action) => Name(NativeTable.Actions, action);

        /// <summary>The name of a fact. On a bad network a new one may be null for a moment.</summary>
        public string? FactName(uint index) => Name(NativeTable.Facts, index);

        /// <summary>Closes the connection in the background, and returns at once.</summary>
        public void Dispose() => handle.Dispose();

        // What was in it is not copied: this frame's earlier messages go on pointing at the old array.
        private static void Grow<T>(ref T[] array, int length)
        {
            if (array.Length < length)
            {
                array = new T[Math.Max(length, 2 * array.Length)];
            }
        }

        /// <summary>Says whether the space or its doors have changed.</summary>
        private bool ReadEvents()
        {
            bool hasSpaceChanged = false;
            int usedBytes = 0;
            for (uint index = 0; index < frame.EventCount; index++)
            {
                Check(Native.throng_get_event(handle, index, out NativeEvent native, SizeOf<NativeEvent>.Bytes));
                int length = (int)native.MessageBytes;
                switch (native.Kind)
                {
                    case ThrongEventKind.Connected:
                        Check(Native.throng_get_welcome(handle, out ThrongWelcome welcome, SizeOf<ThrongWelcome>.Bytes));
                        Welcome = welcome;
                        break;
                    case ThrongEventKind.Closed:
                        CloseReason = NativeText.ReadCloseReason(handle);
                        break;
                    case ThrongEventKind.Space or ThrongEventKind.Doors:
                        hasSpaceChanged = true;
                        break;
                    case ThrongEventKind.Message when length > 0:
                        Grow(ref messages, usedBytes + length);
                        Check(Native.throng_get_message(handle, index, ref messages[usedBytes], (nuint)length, out _));
                        break;
                }
                events[index] = new ThrongEvent(native, messages.AsMemory(usedBytes, length));
                usedBytes += length;
            }
            return hasSpaceChanged;
        }

        private void ReadSpace(bool hasChanged)
        {
            if (!IsFound(Native.throng_get_space(handle, out NativeSpace space, SizeOf<NativeSpace>.Bytes)))
            {
                Space = null;
            }
            else if (hasChanged)
            {
                Space = new ThrongSpace(handle, space);
            }
        }

        private string? Name(NativeTable table, uint index)
        {
            ulong key = (ulong)table << 32 | index;
            if (!names.TryGetValue(key, out string? name) && (name = NativeText.ReadName(handle, table, index)) != null)
            {
                names[key] = name;
            }
            return name;
        }
    }
}
