#nullable enable

using System.Runtime.InteropServices;

// The library writes straight into these, so their fields are those of throng.h, in its order.
namespace Throng
{
    /// <summary>In the coordinates of the world's <see cref="ThrongWelcome.Engine"/>.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct ThrongVector
    {
        /// <summary>A point, a velocity or a direction.</summary>
        public ThrongVector(float x, float y, float z) => (X, Y, Z) = (x, y, z);

        /// <summary>The first ground axis.</summary>
        public float X { get; }

        /// <summary>Height for Unity and Godot. Otherwise the second ground axis.</summary>
        public float Y { get; }

        /// <summary>The second ground axis for Unity and Godot. Otherwise height.</summary>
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

        /// <summary>Whose coordinates every point, velocity and direction is in.</summary>
        public ThrongEngine Engine { get; }

        private readonly float unitsPerM;

        /// <summary>The length of a metre in a point or a velocity: 100 for Unreal, and otherwise 1.</summary>
        public float UnitsPerMetre => unitsPerM;
    }

    /// <summary>An NPC or a player. Its position, velocity, facing and telegraphs are for one time. The rest is the latest known.</summary>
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

        /// <summary>Where to draw the entity.</summary>
        public ThrongVector Position { get; }

        /// <summary>The change of position in a second, for animation. It is 0 while the entity stands.</summary>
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

        /// <summary>A level unit vector, for a look-at function. A player faces the way that it last moved.</summary>
        public ThrongVector Facing { get; }

        private readonly ThrongKind targetKind;
        private readonly ulong targetId;

        /// <summary>The entity that the NPC is fighting, which may be out of view.</summary>
        public ThrongId? Target => targetKind == ThrongKind.None ? null : new ThrongId(targetKind, targetId);

        /// <summary>For <see cref="ThrongClient.GetTelegraphs(ThrongId)"/>.</summary>
        public uint TelegraphCount { get; }

        /// <summary>For <see cref="ThrongClient.GetModifiers"/>.</summary>
        public uint ModifierCount { get; }
    }

    /// <summary>The ground that an NPC's attack is about to hit, or is still hitting.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct ThrongTelegraph
    {
        /// <summary>When the wind-up began, in world time. With the action, it identifies the telegraph.</summary>
        public double StartSeconds { get; }

        /// <summary>When the attack first hits.</summary>
        public double LandsSeconds { get; }

        /// <summary>When the attack is over. A charge and a lingering shape end after they land.</summary>
        public double EndSeconds { get; }

        /// <summary>The outline.</summary>
        public ThrongShape Shape { get; }

        /// <summary>On the floor.</summary>
        public ThrongVector Origin { get; }

        /// <summary>A unit vector along a cone or a line: its first ground axis, X.</summary>
        public float DirectionX { get; }

        /// <summary>The second ground axis of that vector: Z for Unity and Godot, and otherwise Y.</summary>
        public float DirectionY { get; }

        /// <summary>The radius of a circle or a cone, or the length of a line.</summary>
        public float LengthMetres { get; }

        /// <summary>A line's width, or else 0.</summary>
        public float WidthMetres { get; }

        /// <summary>A cone's full angle, or else 0.</summary>
        public float AngleRadians { get; }

        /// <summary>The share of the wind-up that has passed, from 0 to 1.</summary>
        public float Progress { get; }

        /// <summary>The action that the ability plays, for <see cref="ThrongClient.ActionName"/>.</summary>
        public uint Action { get; }

        private readonly uint isHelpful;

        /// <summary>The shape helps the NPC's allies, and hurts nobody.</summary>
        public bool IsHelpful => isHelpful != 0;
    }

    /// <summary>One public modifier of an NPC.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct ThrongModifier
    {
        private readonly double endSeconds;

        /// <summary>When the last stack ends, in world time. Null if no end is known.</summary>
        public double? EndSeconds => endSeconds == 0 ? null : endSeconds;

        /// <summary>For <see cref="ThrongClient.ModifierName"/>.</summary>
        public uint Index { get; }

        /// <summary>How many stacks count.</summary>
        public uint Stacks { get; }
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
