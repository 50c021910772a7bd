#nullable enable

using System;

namespace Throng
{
    /// <summary>Something that has happened since the last update. What its kind does not use is empty.</summary>
    public readonly struct ThrongEvent
    {
        private readonly NativeEvent native;

        internal ThrongEvent(in NativeEvent native, ReadOnlyMemory<byte> message)
        {
            this.native = native;
            Message = message;
        }

        /// <summary>What happened.</summary>
        public ThrongEventKind Kind => native.Kind;

        /// <summary>Who entered, changed, left, died or began a telegraph.</summary>
        public ThrongId Entity => new ThrongId(native.EntityKind, native.EntityId);

        /// <summary>What changed.</summary>
        public ThrongChanges Changes => (ThrongChanges)native.Changes;

        /// <summary>The player who killed the NPC, if one did.</summary>
        public ThrongId? Killer => native.Killer == 0 ? null : new ThrongId(ThrongKind.Player, native.Killer);

        /// <summary>When the NPC died, or just inside the start of its telegraph, in world time.</summary>
        public double TimeSeconds => native.TimeSeconds;

        /// <summary>Which of the NPC's lives ended.</summary>
        public uint Life => native.Life;

        /// <summary>The game server's bytes. The next update overwrites them.</summary>
        public ReadOnlyMemory<byte> Message { get; }

        /// <summary>How many deaths and messages overflowed.</summary>
        public uint LostCount => native.LostCount;
    }
}
