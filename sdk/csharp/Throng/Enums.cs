#nullable enable

using System;

namespace Throng
{
    /// <summary>How far a connection has got.</summary>
    public enum ThrongState
    {
        /// <summary>The login has not been accepted yet.</summary>
        Connecting = 0,
        /// <summary>The login was accepted.</summary>
        Connected = 1,
        /// <summary>To go on, call Reconnect with a new ticket.</summary>
        Closed = 2,
    }

    /// <summary>Why a connection could not be made, or has ended.</summary>
    public enum ThrongCause
    {
        /// <summary>It has not closed.</summary>
        None = 0,
        /// <summary>The URL, address or pin is not well formed.</summary>
        InvalidAddress = 1,
        /// <summary>No ready gateway answered.</summary>
        Unreachable = 2,
        /// <summary>The certificate is not the pinned one. The ticket was not sent.</summary>
        WrongCertificate = 3,
        /// <summary>The ticket is malformed, forged, expired or already used.</summary>
        BadTicket = 4,
        /// <summary>The gateway does not speak this library's protocol.</summary>
        Version = 5,
        /// <summary>One side sent what it should not.</summary>
        Protocol = 6,
        /// <summary>The gateway heard nothing for too long.</summary>
        Idle = 7,
        /// <summary>The same player has logged in again.</summary>
        Replaced = 8,
        /// <summary>The network did not carry the gateway's messages fast enough.</summary>
        TooSlow = 9,
        /// <summary>The gateway has all the clients that it takes.</summary>
        Full = 10,
        /// <summary>The gateway is stopping.</summary>
        Stopping = 11,
        /// <summary>The network or the gateway went away.</summary>
        Lost = 12,
        /// <summary>Any other cause.</summary>
        Other = 13,
    }

    /// <summary>Who runs an entity.</summary>
    public enum ThrongKind
    {
        /// <summary>In an event that is about no entity.</summary>
        None = 0,
        /// <summary>Throng.</summary>
        Npc = 1,
        /// <summary>The game server.</summary>
        Player = 2,
    }

    /// <summary>What has happened. Skip kinds that you do not know.</summary>
    public enum ThrongEventKind
    {
        /// <summary>The login was accepted.</summary>
        Connected = 0,
        /// <summary>A connection's last event. The entities stay as they last were.</summary>
        Closed = 1,
        /// <summary>The player is in a new space. All of the old has left, and none of the new entered.</summary>
        Space = 2,
        /// <summary>A door of this space has opened or shut.</summary>
        Doors = 3,
        /// <summary>An entity came into view. It is in this frame.</summary>
        Entered = 4,
        /// <summary>An entity is not as it was in the last frame. Walking straight on is no change.</summary>
        Changed = 5,
        /// <summary>An entity went out of view.</summary>
        Left = 6,
        /// <summary>An NPC died. It comes once for each life, and is final. The NPC may have left already.</summary>
        Died = 7,
        /// <summary>The game server sent bytes.</summary>
        Message = 8,
        /// <summary>Too many deaths and messages came between two updates, and the newest were lost.</summary>
        Overflowed = 9,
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

    /// <summary>How a call to the native library went.</summary>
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
        /// <summary>What was asked for does not fit.</summary>
        BufferTooSmall = 4,
        /// <summary>This frame has no such thing.</summary>
        NotFound = 5,
        /// <summary>The login has not been accepted, or the connection has closed.</summary>
        NotConnected = 6,
        /// <summary>Not now: try again later.</summary>
        Busy = 7,
        /// <summary>The system would not give a thread.</summary>
        System = 8,
        /// <summary>A bug in the library, which was contained. Dispose of the client.</summary>
        Panic = 9,
    }
}
