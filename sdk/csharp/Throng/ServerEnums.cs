#nullable enable

namespace Throng
{
    /// <summary>What a game server is told. <see cref="ThrongServer.GetEventJson"/> gives all that any event holds.</summary>
    public enum ThrongServerEventKind
    {
        /// <summary>A gateway has accepted a new stream to the world Name. Doors, instances, obstacles and views come afresh.</summary>
        Connected = 0,
        /// <summary>A push has changed the world.</summary>
        WorldChanged = 1,
        /// <summary>The stream was lost, or an attempt to connect failed. The server keeps trying.</summary>
        Disconnected = 2,
        /// <summary>The key is wrong, or another game server has taken this name. Dispose of the server.</summary>
        Failed = 3,
        /// <summary>The client of Player has logged in as Name. It sees nothing until you set its player.</summary>
        Joined = 4,
        /// <summary>The client of Player has gone. The player stays until you remove it.</summary>
        Left = 5,
        /// <summary>The input of Player has changed. Buttons and the target Npc, which has no life, are those of this change.</summary>
        Input = 6,
        /// <summary>Attacker, which is an Archetype, has hit Player with the ability Name for Damage.</summary>
        Attack = 7,
        /// <summary>As Attack, but the victim is Npc, and Player is the attacker's owner.</summary>
        NpcHit = 8,
        /// <summary>Npc, of the spawner Name, was killed by Player. Store Key together with the loot, and then acknowledge it.</summary>
        Death = 9,
        /// <summary>An ability, a fight, the phase or signal Name, an order's end or a hit on an obstacle. Acknowledge any Key.</summary>
        Npc = 10,
        /// <summary>Command is settled. Npc is the first NPC that it has spawned, and Space the instance that it has created.</summary>
        Outcome = 11,
        /// <summary>The gateway has refused Player or Command.</summary>
        Error = 12,
        /// <summary>Npc waits for the external action Name. Answer Request with a reply command.</summary>
        ActionRequest = 13,
        /// <summary>Npc no longer waits for Request.</summary>
        ActionCancelled = 14,
        /// <summary>The view of the relayed Player has changed.</summary>
        View = 15,
        /// <summary>The door Name of Space has opened or shut.</summary>
        Door = 16,
        /// <summary>Space, an instance of the map Name, has begun or ended.</summary>
        Instance = 17,
        /// <summary>Obstacles have changed.</summary>
        Obstacles = 18,
        /// <summary>The answer to <see cref="ThrongServer.RequestMap"/> for the map Name.</summary>
        Map = 19,
    }

    /// <summary>How a command was settled.</summary>
    public enum ThrongOutcome
    {
        /// <summary>The event is not an Outcome.</summary>
        None = 0,
        /// <summary>The effect is stored, and no crash undoes it.</summary>
        Applied = 1,
        /// <summary>The life that the command names was already over.</summary>
        StaleLife = 2,
        /// <summary>Nothing answered in time. The command may have taken effect, but will not from now on.</summary>
        Expired = 3,
        /// <summary>Nothing has changed. The event's Reason says why.</summary>
        Refused = 4,
    }
}
