#nullable enable

namespace Throng
{
    /// <summary>A living NPC near a player.</summary>
    public readonly struct ThrongNpc
    {
        internal ThrongNpc(in NativeNpc native, NameCache names)
        {
            Id = new ThrongLife(native.Id, native.Life);
            (Archetype, Action) = (names.Decode(native.Archetype), names.Decode(native.Action));
            (Health, FullHealth) = (native.Health, native.FullHealth);
            (Position, Facing, DistanceMetres) = (native.Position, native.Facing, native.DistanceMetres);
        }

        /// <summary>The NPC and its current life.</summary>
        public ThrongLife Id { get; }

        /// <summary>The name of its archetype.</summary>
        public string Archetype { get; }

        /// <summary>The name of the action that it plays.</summary>
        public string Action { get; }

        /// <summary>A share of full health.</summary>
        public float Health { get; }

        /// <summary>In points, as damage is.</summary>
        public float FullHealth { get; }

        /// <summary>Where the NPC is, or where the player saw it.</summary>
        public ThrongVector Position { get; }

        /// <summary>A unit vector.</summary>
        public ThrongVector Facing { get; }

        /// <summary>From the player, as last set, to the position.</summary>
        public float DistanceMetres { get; }
    }
}
