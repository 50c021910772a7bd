#nullable enable

using System;
using System.Runtime.InteropServices;

// The game server's half of throng.h.
namespace Throng
{
    internal static partial class Native
    {
        internal const int TextBytes = 104;
        internal const int MaxPayloadBytes = 256;

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_start(
            ref byte gateways, ref byte key, ref byte name, ref byte authoritiesPem,
            ref NativeServerOptions options, nuint size, out IntPtr server);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_destroy(IntPtr server);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_sign_ticket(
            ref byte key, ref byte name, ref NativeTicket ticket, nuint size, ref byte buffer, nuint capacity, out nuint length);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_poll(
            ServerHandle server, out NativeServerEvent happened, nuint size);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_get_event_reason(
            ServerHandle server, ref byte buffer, nuint capacity, out nuint length);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_get_event_json(
            ServerHandle server, ref byte buffer, nuint capacity, out nuint length);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_acknowledge(ServerHandle server, ref byte key);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_redeliver(ServerHandle server, ref byte key);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_set_player(
            ServerHandle server, ref NativePlayer player, nuint size, ref byte faction);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_remove_player(ServerHandle server, ulong player);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_damage(
            ServerHandle server, ulong npc, uint life, float amount, ulong attacker, out ulong command);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_command(
            ServerHandle server, ref byte json, out ulong command);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_send_message(
            ServerHandle server, ulong player, ref byte payload, nuint payloadBytes);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_request_map(ServerHandle server, ref byte json);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_flush(ServerHandle server);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_get_status(
            ServerHandle server, out NativeServerStatus status, nuint size);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_get_welcome_json(
            ServerHandle server, ref byte buffer, nuint capacity, out nuint length);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_get_input(
            ServerHandle server, ulong player, out NativeInput input, nuint size);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_get_input_payload(
            ServerHandle server, ulong player, ref byte buffer, nuint capacity, out nuint length);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_get_nearby(
            ServerHandle server, ulong player, uint asSeen, ref NativeNpc npcs, nuint size, nuint capacity, out nuint count);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern ThrongResult throng_server_get_npc_json(
            ServerHandle server, ulong player, ulong npc, ref byte buffer, nuint capacity, out nuint length);
    }

    internal sealed class ServerHandle : SafeHandle
    {
        internal ServerHandle(IntPtr server) : base(IntPtr.Zero, ownsHandle: true) => SetHandle(server);

        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle() => Native.throng_server_destroy(handle) == ThrongResult.Ok;
    }

    /// <summary>An array of characters inside a struct, declared without unsafe code.</summary>
    [StructLayout(LayoutKind.Sequential, Size = Native.TextBytes)]
    internal readonly struct InlineText
    {
        public readonly byte First;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeServerOptions
    {
        public float NearbyMetres;
        public uint WantsNpcHits;
        public uint WantsObstacles;
        public uint IsLocal;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal readonly struct NativeServerStatus
    {
        public readonly ulong Tick;
        public readonly uint TickRateHz;
        public readonly uint IsConnected;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativePlayer
    {
        public ulong Id;
        public uint Space;
        public ThrongVector Position;
        public ThrongVector Velocity;
        public float HealthLost;
        public float Stealth;
        public uint Archetype;
        public uint Action;
        public uint Life;
        public float BoxXMetres;
        public float BoxYMetres;
        public uint IsHidden;
        public uint IsIgnored;
        public uint IsSolid;
        public uint IsRelayed;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal readonly struct NativeNpc
    {
        public readonly ulong Id;
        public readonly uint Life;
        public readonly float Health;
        public readonly float FullHealth;
        public readonly float DistanceMetres;
        public readonly ThrongVector Position;
        public readonly ThrongVector Facing;
        public readonly InlineText Archetype;
        public readonly InlineText Action;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal readonly struct NativeServerEvent
    {
        public readonly ThrongServerEventKind Kind;
        public readonly ThrongOutcome Outcome;
        public readonly ulong Player;
        public readonly ulong Command;
        public readonly ulong Request;
        public readonly ulong Npc;
        public readonly ulong AttackerNpc;
        public readonly uint Life;
        public readonly uint AttackerLife;
        public readonly uint Space;
        public readonly ThrongVector Position;
        public readonly float Damage;
        public readonly uint Buttons;
        public readonly uint IsNewCluster;
        public readonly uint IsSpectator;
        public readonly uint IsRepeat;
        public readonly uint IsOpen;
        public readonly InlineText Key;
        public readonly InlineText Archetype;
        public readonly InlineText Name;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativeTicket
    {
        public ulong Player;
        public ulong Follow;
        public uint IsSpectator;
        public uint LifetimeSeconds;
    }
}
