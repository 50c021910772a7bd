#nullable enable

namespace Throng
{
    /// <summary>One life of an NPC. A command names a life, so that a late command cannot reach the NPC after a respawn.</summary>
    public readonly struct ThrongLife
    {
        /// <summary>Names a life by its numbers.</summary>
        public ThrongLife(ulong npc, uint life) => (Npc, Life) = (npc, life);

        /// <summary>The NPC's id, or 0 for none.</summary>
        public ulong Npc { get; }

        /// <summary>Rises at each respawn.</summary>
        public uint Life { get; }
    }
}
