#nullable enable

using System.Collections.Generic;

namespace Throng
{
    /// <summary>A map, or an instance of one. It never changes: when a door moves, the client has a new one.</summary>
    public sealed class ThrongSpace
    {
        private readonly NativeSpace native;

        internal ThrongSpace(ClientHandle client, in NativeSpace native)
        {
            this.native = native;
            Map = NativeText.ReadName(client, NativeTable.Map, 0)!;
            var doors = new string[native.ShutDoorCount];
            for (uint index = 0; index < doors.Length; index++)
            {
                doors[index] = NativeText.ReadName(client, NativeTable.ShutDoors, index)!;
            }
            ShutDoors = doors;
        }

        /// <summary>Two instances of one map have different ids.</summary>
        public uint Id => native.Id;

        /// <summary>The map's name in the world.</summary>
        public string Map { get; }

        /// <summary>The space's size on the first ground axis.</summary>
        public float SizeXMetres => native.SizeXMetres;

        /// <summary>The space's size on the second ground axis.</summary>
        public float SizeYMetres => native.SizeYMetres;

        /// <summary>The least corner. It is the origin, unless the world names an engine.</summary>
        public ThrongVector Min => native.Min;

        /// <summary>The greatest corner.</summary>
        public ThrongVector Max => native.Max;

        /// <summary>By name. The map's other doors are open.</summary>
        public IReadOnlyList<string> ShutDoors { get; }
    }
}
