#nullable enable

namespace Throng
{
    /// <summary>What the player is doing. The default is nothing. Throng passes it to the game server.</summary>
    public struct ThrongInput
    {
        /// <summary>The direction of travel, clamped to run from -1 to 1.</summary>
        public float MoveX { get; set; }

        /// <summary>The direction of travel, clamped to run from -1 to 1.</summary>
        public float MoveY { get; set; }

        /// <summary>A bit for each button held.</summary>
        public ushort Buttons { get; set; }

        /// <summary>The NPC aimed at, whose updates go first in a crowd. Anything but an NPC is no target.</summary>
        public ThrongId Target { get; set; }

        internal static ThrongInput From(in NativeInput native) => new ThrongInput
        {
            MoveX = native.MoveX,
            MoveY = native.MoveY,
            Target = native.Target == 0 ? default : new ThrongId(ThrongKind.Npc, native.Target),
            Buttons = (ushort)native.Buttons,
        };

        internal readonly NativeInput ToNative() => new NativeInput
        {
            MoveX = MoveX,
            MoveY = MoveY,
            Target = Target.Kind == ThrongKind.Npc ? Target.Number : 0,
            Buttons = Buttons,
            Reserved = 0,
        };
    }
}
