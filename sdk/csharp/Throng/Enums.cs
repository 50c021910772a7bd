#nullable enable

using System;

namespace Throng
{
    /// <summary>The state of a connection.</summary>
    public enum ThrongState
    {
        /// <summary>The login has not been accepted yet.</summary>
        Connecting = 0,
        /// <summary>The login was accepted.</summary>
        Connected = 1,
        /// <summary>To connect again, call Reconnect with a new ticket.</summary>
        Closed = 2,
    }

    /// <summary>Whose coordinates a world uses.</summary>
    public enum ThrongEngine
    {
        /// <summary>Throng's own coordinates: Z up, in metres.</summary>
        Native = 0,
        /// <summary>Y up, in metres.</summary>
        Unity = 1,
        /// <summary>Z up, in centimetres.</summary>
        Unreal = 2,
        /// <summary>Y up, in metres.</summary>
        Godot = 3,
        /// <summary>Z up, in metres.</summary>
        Blender = 4,
    }

    /// <summary>Why a connection could not be made, or has ended.</summary>
    public enum ThrongCause
    {
        /// <summary>The connection has not closed.</summary>
        None = 0,
        /// <summary>The URL, address or pin is not well formed.</summary>
        InvalidAddress = 1,
        /// <summary>No ready gateway answered.</summary>
        Unreachable = 2,
        /// <summary>The gateway's certificate does not match the pin. The ticket was not sent.</summary>
        WrongCertificate = 3,
        /// <summary>The ticket is malformed, forged, expired or already used.</summary>
        BadTicket = 4,
        /// <summary>The gateway does not support this library's protocol version.</summary>
        Version = 5,
        /// <summary>The client or the gateway sent a malformed or unexpected message.</summary>
        Protocol = 6,
        /// <summary>The gateway received nothing from this client for too long.</summary>
        Idle = 7,
        /// <summary>The same player has logged in again.</summary>
        Replaced = 8,
        /// <summary>The network did not carry the gateway's messages fast enough.</summary>
        TooSlow = 9,
        /// <summary>The gateway has reached its limit of clients, or is overloaded.</summary>
        Full = 10,
        /// <summary>The gateway is stopping.</summary>
        Stopping = 11,
        /// <summary>The network failed, or the gateway stopped answering.</summary>
        Lost = 12,
        /// <summary>Any other cause.</summary>
        Other = 13,
    }

    /// <summary>The kind of an entity.</summary>
    public enum ThrongKind
    {
        /// <summary>The event is not about an entity.</summary>
        None = 0,
        /// <summary>An NPC, which Throng runs.</summary>
        Npc = 1,
        /// <summary>A player, which the game server runs.</summary>
        Player = 2,
    }

    /// <summary>What has happened. Skip kinds that you do not know.</summary>
    public enum ThrongEventKind
    {
        /// <summary>The login was accepted.</summary>
        Connected = 0,
        /// <summary>A connection's last event. The entities stay as they last were.</summary>
        Closed = 1,
        /// <summary>The player is in a new space. This follows the old entities' Left events.</summary>
        Space = 2,
        /// <summary>A door of this space has opened or shut.</summary>
        Doors = 3,
        /// <summary>An entity came into view, and can be read in this frame.</summary>
        Entered = 4,
        /// <summary>An entity has changed since the last frame. Moving on in a straight line is not a change.</summary>
        Changed = 5,
        /// <summary>An entity went out of view.</summary>
        Left = 6,
        /// <summary>An NPC died. It comes once for each life, and is final. The NPC may have left already.</summary>
        Died = 7,
        /// <summary>The game server sent bytes.</summary>
        Message = 8,
        /// <summary>Too many deaths and messages came between two updates, and the newest were lost.</summary>
        Overflowed = 9,
        /// <summary>An NPC has a new telegraph, or has come into view with one.</summary>
        Telegraph = 10,
    }

    /// <summary>How an entity differs from the last frame.</summary>
    [Flags]
    public enum ThrongChanges
    {
        /// <summary>In any other kind of event.</summary>
        None = 0,
        /// <summary>It has turned, stopped, changed speed or been moved.</summary>
        Motion = 1,
        /// <summary>It has begun an action, which may be the same one again.</summary>
        Action = 2,
        /// <summary>It was hurt or healed.</summary>
        Health = 4,
        /// <summary>It has respawned.</summary>
        Life = 8,
        /// <summary>It is of another archetype.</summary>
        Archetype = 16,
        /// <summary>Its public facts or its plan generation have changed.</summary>
        Facts = 32,
        /// <summary>The NPC has turned where it stands. A turn that comes with a new motion is only Motion.</summary>
        Facing = 64,
        /// <summary>The NPC is fighting another entity, or none.</summary>
        Target = 128,
        /// <summary>A telegraph has begun, moved or been dropped.</summary>
        Telegraphs = 256,
        /// <summary>The NPC's public modifiers have changed.</summary>
        Modifiers = 512,
    }

    /// <summary>The outline of a telegraph, seen from above.</summary>
    public enum ThrongShape
    {
        /// <summary>Centred on the origin.</summary>
        Circle = 0,
        /// <summary>A slice of a circle, with its point at the origin.</summary>
        Cone = 1,
        /// <summary>A rectangle, with the middle of one end at the origin.</summary>
        Line = 2,
    }

    /// <summary>What a fact holds.</summary>
    public enum ThrongFactKind
    {
        /// <summary>True or false.</summary>
        Flag = 0,
        /// <summary>A number.</summary>
        Number = 1,
        /// <summary>A player, or nobody.</summary>
        Player = 2,
    }

    /// <summary>The result of a call to the native library.</summary>
    public enum ThrongResult
    {
        /// <summary>It succeeded.</summary>
        Ok = 0,
        /// <summary>A pointer that is needed is null.</summary>
        NullPointer = 1,
        /// <summary>A value is out of range.</summary>
        InvalidArgument = 2,
        /// <summary>A struct's size is not one that the library knows.</summary>
        WrongSize = 3,
        /// <summary>The output does not fit in the buffer.</summary>
        BufferTooSmall = 4,
        /// <summary>This frame has no such thing.</summary>
        NotFound = 5,
        /// <summary>The login has not been accepted, or the connection has closed.</summary>
        NotConnected = 6,
        /// <summary>The call cannot succeed yet. Try again later.</summary>
        Busy = 7,
        /// <summary>The operating system could not start a thread.</summary>
        System = 8,
        /// <summary>A bug in the library, which was contained. Dispose of the client or server.</summary>
        Panic = 9,
    }
}
