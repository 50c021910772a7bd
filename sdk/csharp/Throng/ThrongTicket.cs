#nullable enable

using System.Text;

namespace Throng
{
    /// <summary>Lets one client log in once.</summary>
    public sealed class ThrongTicket
    {
        /// <summary>The player's id. Not 0.</summary>
        public ulong Player { get; set; }

        /// <summary>What game servers are told that the player is called.</summary>
        public string Name { get; set; } = "";

        /// <summary>A spectator is never seen or attacked.</summary>
        public bool IsSpectator { get; set; }

        /// <summary>The player whose view a spectator shares, or 0.</summary>
        public ulong Follow { get; set; }

        /// <summary>How long the client has to log in.</summary>
        public uint LifetimeSeconds { get; set; } = 60;

        /// <summary>Signs with what <c>throng key ticket</c> prints, which must never reach a client.</summary>
        public string Sign(string ticketKey)
        {
            Native.CheckLibrary();
            byte[] key = NativeText.Encode(ticketKey, nameof(ticketKey)), name = NativeText.Encode(Name, nameof(Name));
            var ticket = new NativeTicket
            {
                Player = Player,
                Follow = Follow,
                IsSpectator = IsSpectator ? 1u : 0,
                LifetimeSeconds = LifetimeSeconds,
            };
            // Read in one call, because each call signs another ticket.
            var buffer = new byte[512];
            ThrongException.Check(Native.throng_sign_ticket(
                ref key[0], ref name[0], ref ticket, SizeOf<NativeTicket>.Bytes, ref buffer[0], (nuint)buffer.Length, out nuint length));
            return Encoding.UTF8.GetString(buffer, 0, (int)length);
        }
    }
}
