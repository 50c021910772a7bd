#nullable enable

namespace Throng
{
    /// <summary>Who a game server is, and what it asks to be sent.</summary>
    public sealed class ThrongServerOptions
    {
        /// <summary>It must stay the same when this game server restarts, and differ from every other game server's.</summary>
        public string Name { get; set; } = "game";

        /// <summary>The certificates that an <c>https://</c> gateway is checked against. Empty for the system's.</summary>
        public string AuthoritiesPem { get; set; } = "";

        /// <summary>NPCs within this distance of a player are kept for <see cref="ThrongServer.GetNearby"/>.</summary>
        public float NearbyMetres { get; set; } = 30;

        /// <summary>Asks for NpcHit events, in a world with <c>npc_hits: game_server</c>.</summary>
        public bool WantsNpcHits { get; set; }

        /// <summary>Asks for Obstacles events.</summary>
        public bool WantsObstacles { get; set; }

        /// <summary>Asks only for this server's own part of a large world.</summary>
        public bool IsLocal { get; set; }

        internal NativeServerOptions ToNative() => new NativeServerOptions
        {
            NearbyMetres = NearbyMetres,
            WantsNpcHits = WantsNpcHits ? 1u : 0,
            WantsObstacles = WantsObstacles ? 1u : 0,
            IsLocal = IsLocal ? 1u : 0,
        };
    }
}
