#nullable enable

using System;

namespace Throng
{
    /// <summary>Names an entity, through respawns and across regions. It serves as a dictionary's key.</summary>
    public readonly struct ThrongId : IEquatable<ThrongId>
    {
        /// <summary>NPCs and players have separate numbers, so it takes both to name one.</summary>
        public ThrongId(ThrongKind kind, ulong number) => (Kind, Number) = (kind, number);

        /// <summary>Whether it is an NPC or a player.</summary>
        public ThrongKind Kind { get; }

        /// <summary>The id that the game server knows it by.</summary>
        public ulong Number { get; }

        /// <summary>Whether both name the same entity.</summary>
        public static bool operator ==(ThrongId left, ThrongId right) => left.Equals(right);

        /// <summary>Whether they name different entities.</summary>
        public static bool operator !=(ThrongId left, ThrongId right) => !left.Equals(right);

        /// <inheritdoc/>
        public bool Equals(ThrongId other) => Kind == other.Kind && Number == other.Number;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is ThrongId other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => Number.GetHashCode() ^ (int)Kind;

        /// <inheritdoc/>
        public override string ToString() => $"{Kind} {Number}";
    }
}
