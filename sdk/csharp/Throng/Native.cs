#nullable enable

using System;
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>
    /// The functions of throng.h. Every argument is a number, a handle or a reference to plain data, so nothing is
    /// copied or generated at run time, and no code is unsafe.
    /// </summary>
    internal static partial class Native
    {
#if UNITY_IOS && !UNITY_EDITOR
        private const string Library = "__Internal";
#else
        private const string Library = "throng_c";
#endif
        private const CallingConvention Cdecl = CallingConvention.Cdecl;

        internal const uint AbiVersion = 1;
        internal const int MaxFacts = 8;
        internal const int MaxTelegraphs = 18;
        internal const int MaxModifiers = 32;

        internal static void CheckLibrary()
        {
            uint version = throng_abi_version();
            if (version != AbiVersion)
            {
                throw new NotSupportedException(
                    $"The throng_c library has ABI version {version}, and this wrapper needs {AbiVersion}.");
            }
        }

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern uint throng_abi_version();

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_last_error(ref byte buffer, nuint capacity, out nuint length);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_trust_authorities(ref byte pem);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_connect(ref byte url, ref byte ticket, out IntPtr client);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_connect_pinned(
            ref byte address, ref byte pin, ref byte ticket, out IntPtr client);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_reconnect(ClientHandle client, ref byte url, ref byte ticket);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_reconnect_pinned(
            ClientHandle client, ref byte address, ref byte pin, ref byte ticket);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_destroy(IntPtr client);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_finish(uint timeoutMs);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_update(ClientHandle client, out NativeFrame frame, nuint size);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_set_input(
            ClientHandle client, ref NativeInput input, nuint size, ref byte payload, nuint payloadBytes);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_request_replan(ClientHandle client, ulong npc);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_get_welcome(
            ClientHandle client, out ThrongWelcome welcome, nuint size);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_get_space(ClientHandle client, out NativeSpace space, nuint size);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_get_event(
            ClientHandle client, uint index, out NativeEvent happened, nuint size);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_get_message(
            ClientHandle client, uint index, ref byte buffer, nuint capacity, out nuint length);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_get_entities(
            ClientHandle client, double time, ref ThrongEntity entities, nuint size, nuint capacity, out nuint count);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_find_entity(
            ClientHandle client, uint kind, ulong id, double time, out ThrongEntity entity, nuint size);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_get_facts(
            ClientHandle client, ulong npc, ref ThrongFact facts, nuint size, nuint capacity, out nuint count);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_find_fact(
            ClientHandle client, ulong npc, ref byte name, out ThrongFact fact, nuint size);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_get_telegraphs(
            ClientHandle client, ulong npc, double time, ref ThrongTelegraph first, nuint size, nuint capacity, out nuint count);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_get_modifiers(
            ClientHandle client, ulong npc, ref ThrongModifier first, nuint size, nuint capacity, out nuint count);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_get_name(
            ClientHandle client, uint table, uint index, ref byte buffer, nuint capacity, out nuint length);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_get_close_reason(
            ClientHandle client, ref byte buffer, nuint capacity, out nuint length);
    }

    internal sealed class ClientHandle : SafeHandle
    {
        // Wrapped here and not by the marshaller, which would need a constructor that code stripping may remove.
        internal ClientHandle(IntPtr client) : base(IntPtr.Zero, ownsHandle: true) => SetHandle(client);

        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle() => Native.throng_destroy(handle) == ThrongResult.Ok;
    }

    internal static class SizeOf<T> where T : struct
    {
        internal static readonly nuint Bytes = (nuint)MemoryMarshal.AsBytes(new T[1].AsSpan()).Length;
    }

    internal enum NativeTable : uint
    {
        Archetypes = 0,
        Actions = 1,
        Facts = 2,
        Map = 3,
        ShutDoors = 4,
        Modifiers = 5,
    }

    [StructLayout(LayoutKind.Sequential)]
    internal readonly struct NativeFrame
    {
        public readonly double WorldTimeSeconds;
        public readonly double RenderTimeSeconds;
        public readonly ulong BytesReceived;
        public readonly float RoundTripSeconds;
        public readonly ThrongState State;
        public readonly ThrongCause CloseCause;
        public readonly uint IsLoading;
        public readonly uint EntityCount;
        public readonly uint EventCount;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal readonly struct NativeSpace
    {
        public readonly uint Id;
        public readonly uint ShutDoorCount;
        public readonly float SizeXMetres;
        public readonly float SizeYMetres;
        public readonly ThrongVector Min;
        public readonly ThrongVector Max;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal readonly struct NativeEvent
    {
        public readonly ThrongEventKind Kind;
        public readonly ThrongKind EntityKind;
        public readonly ulong EntityId;
        public readonly ulong Killer;
        public readonly double TimeSeconds;
        public readonly uint Life;
        public readonly uint Changes;
        public readonly uint MessageBytes;
        public readonly uint LostCount;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeInput
    {
        public float MoveX;
        public float MoveY;
        public ulong Target;
        public uint Buttons;
        public uint Reserved;
    }
}
