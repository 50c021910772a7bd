#nullable enable

namespace Throng
{
    /// <summary>A player, as the game server shows it to NPCs and clients. Only the id must be set.</summary>
    public struct ThrongPlayer
    {
        /// <summary>Not 0.</summary>
        public ulong Id { get; set; }

        /// <summary>The map, or the instance of a map.</summary>
        public uint Space { get; set; }

        /// <summary>Where the player is.</summary>
        public ThrongVector Position { get; set; }

        /// <summary>The change of position in a second. Clients keep the player moving at this velocity.</summary>
        public ThrongVector Velocity { get; set; }

        /// <summary>From 0 to 1. At 1 the player is dead, and NPCs stop attacking.</summary>
        public float HealthLost { get; set; }

        /// <summary>The share of their sight range that NPCs lose against this player.</summary>
        public float Stealth { get; set; }

        /// <summary>The game's own number, below 65,536, which clients are sent.</summary>
        public uint Archetype { get; set; }

        /// <summary>The game's own number, below 65,536, which clients are sent.</summary>
        public uint Action { get; set; }

        /// <summary>Raise it on a respawn or a teleport, and clients snap rather than glide.</summary>
        public uint Life { get; set; }

        /// <summary>The hit box along the first ground axis. With both sides 0, each is 1 m.</summary>
        public float BoxXMetres { get; set; }

        /// <summary>The hit box along the second ground axis.</summary>
        public float BoxYMetres { get; set; }

        /// <summary>Neither NPCs nor other clients see the player.</summary>
        public bool IsHidden { get; set; }

        /// <summary>NPCs ignore the player.</summary>
        public bool IsIgnored { get; set; }

        /// <summary>No NPC walks through the player.</summary>
        public bool IsSolid { get; set; }

        /// <summary>Asks for View events, for a game with its own netcode.</summary>
        public bool IsRelayed { get; set; }

        /// <summary>One of the world's factions. Null for <c>players</c>.</summary>
        public string? Faction { get; set; }

        internal readonly NativePlayer ToNative() => new NativePlayer
        {
            Id = Id,
            Space = Space,
            Position = Position,
            Velocity = Velocity,
            HealthLost = HealthLost,
            Stealth = Stealth,
            Archetype = Archetype,
            Action = Action,
            Life = Life,
            BoxXMetres = BoxXMetres,
            BoxYMetres = BoxYMetres,
            IsHidden = IsHidden ? 1u : 0,
            IsIgnored = IsIgnored ? 1u : 0,
            IsSolid = IsSolid ? 1u : 0,
            IsRelayed = IsRelayed ? 1u : 0,
        };
    }
}
