#nullable enable

using System.Runtime.InteropServices;

// The library writes straight into these, so their fields are those of throng.h, in its order.
namespace Throng
{
    /// <summary>X and Y span the ground, and Z is height.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct ThrongVector
    {
        /// <summary>Along the map's rows.</summary>
        public float X { get; }

        /// <summary>From the map's first row towards its last.</summary>
        public float Y { get; }

        /// <summary>Height.</summary>
        public float Z { get; }
    }

    /// <summary>The gateway's reply to the login.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct ThrongWelcome
    {
        private readonly ulong player;
        private readonly uint isSpectator;

        /// <summary>The player itself. Once placed, it is in view like any other, unless it is a spectator.</summary>
        public ThrongId Player => new ThrongId(ThrongKind.Player, player);

        /// <summary>A spectator is never seen or attacked.</summary>
        public bool IsSpectator => isSpectator != 0;

        /// <summary>The world's ticks a second.</summary>
        public uint TickRateHz { get; }

        /// <summary>The time between snapshots.</summary>
        public float SendPeriodSeconds { get; }

        /// <summary>Half the width of the box that the player sees.</summary>
        public float ViewMetres { get; }
    }

    /// <summary>An NPC or a player. Its position and velocity are for one time. The rest is the latest known.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct ThrongEntity
    {
        private readonly ulong id;

        /// <summary>The entity's kind and id.</summary>
        public ThrongId Id => new ThrongId(Kind, id);

        /// <summary>The world time at which its action began. It may be after the render time.</summary>
        public double ActionStartSeconds { get; }

        /// <summary>Whether it is an NPC or a player.</summary>
        public ThrongKind Kind { get; }

        /// <summary>In metres.</summary>
        public ThrongVector Position { get; }

        /// <summary>In metres a second, for facing and animation. It is 0 while the entity stands.</summary>
        public ThrongVector Velocity { get; }

        /// <summary>From 0 to 1, and 0 only when dead. A node's crash can undo that, but not a Died event.</summary>
        public float Health { get; }

        /// <summary>For <see cref="ThrongClient.ArchetypeName"/>. A player's is the game's own number.</summary>
        public uint Archetype { get; }

        /// <summary>For <see cref="ThrongClient.ActionName"/>. A player's is the game's own number.</summary>
        public uint Action { get; }

        /// <summary>Rises at each respawn.</summary>
        public uint Life { get; }

        /// <summary>Rises whenever an NPC makes a different plan.</summary>
        public uint PlanGeneration { get; }
    }

    /// <summary>One public variable of an NPC.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct ThrongFact
    {
        /// <summary>For <see cref="ThrongClient.FactName"/>.</summary>
        public uint Index { get; }

        /// <summary>Which of the three values it holds.</summary>
        public ThrongFactKind Kind { get; }

        private readonly uint flag;

        /// <summary>Its value, if it is a flag.</summary>
        public bool Flag => flag != 0;

        /// <summary>Its value, if it is a number: in metres, seconds or fractions of 1.</summary>
        public float Number { get; }

        private readonly ulong player;

        /// <summary>Its value, if it is a player. Null is nobody.</summary>
        public ThrongId? Player => player == 0 ? null : new ThrongId(ThrongKind.Player, player);
    }
}
