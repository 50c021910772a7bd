#nullable enable

namespace Throng
{
    /// <summary>Something that a game server is told. Its kind says which members are set, and the rest are 0 or empty.</summary>
    public readonly struct ThrongServerEvent
    {
        private readonly NativeServerEvent native;

        internal ThrongServerEvent(in NativeServerEvent native, NameCache names, string reason)
        {
            this.native = native;
            Key = native.Key.First == 0 ? null : NameCache.DecodeOnce(native.Key);
            (Archetype, Name, Reason) = (names.Decode(native.Archetype), names.Decode(native.Name), reason);
        }

        /// <summary>What happened.</summary>
        public ThrongServerEventKind Kind => native.Kind;

        /// <summary>Names this death, event or request among those of every cluster. Null if nothing needs acknowledging.</summary>
        public string? Key { get; }

        /// <summary>The archetype of the NPC that acted or died.</summary>
        public string Archetype { get; }

        /// <summary>The name of a world, player, ability, spawner, phase, signal, outcome, action, door or map.</summary>
        public string Name { get; }

        /// <summary>The cause of a Disconnected, a Failed, an Error, a refusal, or a Map that could not be fetched.</summary>
        public string Reason { get; }

        /// <summary>The player, or 0.</summary>
        public ulong Player => native.Player;

        /// <summary>The NPC that the event is about.</summary>
        public ThrongLife Npc => new ThrongLife(native.Npc, native.Life);

        /// <summary>The NPC that hit or killed.</summary>
        public ThrongLife Attacker => new ThrongLife(native.AttackerNpc, native.AttackerLife);

        /// <summary>The number that the command was given.</summary>
        public ulong Command => native.Command;

        /// <summary>How the command was settled.</summary>
        public ThrongOutcome Outcome => native.Outcome;

        /// <summary>The number of an external action.</summary>
        public ulong Request => native.Request;

        /// <summary>The map, or the instance of a map.</summary>
        public uint Space => native.Space;

        /// <summary>Where the NPC was.</summary>
        public ThrongVector Position => native.Position;

        /// <summary>The ability's damage, which the game applies as it likes.</summary>
        public float Damage => native.Damage;

        /// <summary>A bit for each button held.</summary>
        public ushort Buttons => (ushort)native.Buttons;

        /// <summary>Whether the cluster is not the one of the last stream, so that every id is void.</summary>
        public bool IsNewCluster => native.IsNewCluster != 0;

        /// <summary>Whether the client only watches.</summary>
        public bool IsSpectator => native.IsSpectator != 0;

        /// <summary>Whether the player had joined already, and has logged in again or is listed by a new stream.</summary>
        public bool IsRepeat => native.IsRepeat != 0;

        /// <summary>Whether the door is open, or the instance has not ended.</summary>
        public bool IsOpen => native.IsOpen != 0;
    }
}
