using System;
using System.Diagnostics;
using System.Linq;
using System.Net.Http;
using System.Runtime.CompilerServices;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading;
using static Throng.Tests.Checks;

namespace Throng.Tests
{
    /// <summary>The wrapper, against a cluster that runs sdk/test-world or sdk/test-level.</summary>
    internal sealed class Live
    {
        private readonly string url;
        private readonly string throng;

        internal Live(string url, string throng) => (this.url, this.throng) = (url, throng);

        internal void Run() => RunAll(
            NamesFactsAndTheSpaceAreRead,
            AFightIsRead,
            AKillBringsADeathAndTheRefereesMessage,
            AFrameAllocatesNothing,
            APinnedLoginReplacesTheFirst,
            AClosedClientReconnectsWithAFreshView,
            ABadTicketClosesWithItsCause,
            MisuseThrowsWithTheReason);

        internal void RunOnLevel() => RunAll(PointsAreThoseOfTheEditor);

        private void PointsAreThoseOfTheEditor()
        {
            static bool IsNear(ThrongVector it, float x, float y, float z, float within) =>
                Math.Abs(it.X - x) < within && Math.Abs(it.Y - y) < within && Math.Abs(it.Z - z) < within;

            using ThrongClient client = Join(player: 21);
            Expect(client.Welcome is { Engine: ThrongEngine.Unity, UnitsPerMetre: 1 });
            Expect(IsNear(client.Space!.Min, -30, 2, 100, within: 2) && IsNear(client.Space.Max, -10, 6, 140, within: 2));
            ThrongEntity statue = client.Entities.ToArray().Single(entity => entity.Kind == ThrongKind.Npc);
            Expect(IsNear(statue.Position, -15, 5, 130, within: 0.2f));

            ThrongEntity me = default;
            client.SetInput(new ThrongInput { MoveY = 1 });
            Until(client, () => client.TryGetEntity(client.Welcome!.Value.Player, out me) && me.Position.Z > 110);
            Expect(IsNear(me.Position, -20, 2 + (me.Position.Z - 100) / 10, me.Position.Z, within: 0.3f));
            Expect(IsNear(me.Facing, 0, 0, 1, within: 0.01f) && IsNear(me.Velocity, 0, 0.5f, 5, within: 0.1f));
        }

        private void NamesFactsAndTheSpaceAreRead()
        {
            using ThrongClient client = Join(player: 11);
            Until(client, () => !client.IsLoading);
            ThrongEntity sheep = client.Entities.ToArray().First(entity => !client.GetFacts(entity.Id).IsEmpty);
            Expect(client.Welcome is { TickRateHz: 10, ViewMetres: 20, IsSpectator: false, Player: { Number: 11 } });
            Expect(client.Space is { Map: "main", SizeXMetres: 160, SizeYMetres: 120 });
            Expect(client.Space!.ShutDoors.Single() == "gate");
            Expect(client.ArchetypeName(sheep.Archetype) == "sheep" && client.ArchetypeName(9999) is null);
            Expect(client.ActionName(sheep.Action) is { Length: > 0 });
            Expect(client.TryGetEntity(sheep.Id, out ThrongEntity same) && same.Position.X == sheep.Position.X);
            Expect(client.TryGetFact(sheep.Id, "Wool", out ThrongFact wool) && wool.Number == 3);
            Expect(client.FactName(client.GetFacts(sheep.Id)[0].Index) == "wool");
            Expect(!client.TryGetFact(sheep.Id, "horns", out _) && !client.TryGetEntity(default, out _));
            Expect(client.GetFacts(client.Welcome!.Value.Player).IsEmpty);
        }

        private void AFightIsRead()
        {
            using ThrongClient client = Join(player: 16);
            ThrongId me = client.Welcome!.Value.Player;
            ThrongEvent begun = default;
            ThrongEntity ram = default;
            Until(client, () =>
            {
                Roam(client, buttons: 0);
                begun = client.Events.ToArray().FirstOrDefault(happened => happened.Kind == ThrongEventKind.Telegraph);
                return client.TryGetEntity(begun.Entity, begun.TimeSeconds + 0.5, out ram) && ram.Target == me;
            });
            ThrongTelegraph cone = client.GetTelegraphs(ram.Id, begun.TimeSeconds + 0.5).ToArray().Single();
            Expect(cone is { Shape: ThrongShape.Cone, IsHelpful: false, LengthMetres: >= 10 and < 12, Progress: > 0.49f and < 0.51f });
            Expect(Math.Abs(cone.AngleRadians - Math.PI / 2) < 0.01 && client.ActionName(cone.Action) is { Length: > 0 });
            Expect(Math.Abs(ram.Facing.X * ram.Facing.X + ram.Facing.Y * ram.Facing.Y - 1) < 0.001);
            ThrongModifier proud = client.GetModifiers(ram.Id).ToArray().Single();
            Expect(proud is { Stacks: 1, EndSeconds: null } && client.ModifierName(proud.Index) == "proud");
            Expect(ram is { TelegraphCount: 1, ModifierCount: 1 } && client.GetTelegraphs(me).IsEmpty);
        }

        private void AKillBringsADeathAndTheRefereesMessage()
        {
            using ThrongClient client = Join(player: 12);
            ThrongId me = client.Welcome!.Value.Player;
            bool hasKilled = false, hasHeard = false;
            Until(client, () =>
            {
                foreach (ThrongEvent happened in client.Events)
                {
                    hasKilled |= happened.Kind == ThrongEventKind.Died && happened.Killer == me;
                    hasHeard |= happened.Kind == ThrongEventKind.Message && IsJson(happened.Message);
                }
                Roam(client, buttons: 1);
                return hasKilled && hasHeard;
            });
        }

        private void AFrameAllocatesNothing()
        {
            using ThrongClient client = Join(player: 13);
            byte[] payload = Encoding.UTF8.GetBytes("{}");
            // A name's first use allocates, so it waits for a stretch with none. A cost in every frame allows none.
            int quietFrames = 0, quietEvents = 0;
            long allocatedBytes = 0;
            Until(client, () =>
            {
                foreach (ThrongEntity entity in client.Entities)
                {
                    client.TryGetEntity(entity.Id, out _);
                    client.TryGetFact(entity.Id, "wool", out _);
                    client.GetFacts(entity.Id);
                    client.GetTelegraphs(entity.Id);
                    client.GetModifiers(entity.Id);
                    client.ActionName(entity.Kind == ThrongKind.Npc ? entity.Action : 0);
                }
                Roam(client, buttons: 0, payload);
                long before = allocatedBytes;
                allocatedBytes = GC.GetAllocatedBytesForCurrentThread();
                (quietFrames, quietEvents) =
                    allocatedBytes == before ? (quietFrames + 1, quietEvents + client.Events.Length) : (0, 0);
                return quietFrames >= 100 && quietEvents >= 20;
            });
        }

        private void APinnedLoginReplacesTheFirst()
        {
            using ThrongClient first = Join(player: 14);
            using var http = new HttpClient(new HttpClientHandler { UseProxy = false });
            string join = http.GetStringAsync($"{url}/join").Result;
            string Field(string name) => Regex.Match(join, $"\"{name}\": ?\"(.*?)\"").Groups[1].Value;
            using ThrongClient second = ThrongClient.ConnectPinned(Field("udp"), Field("certificate_sha256"), Ticket(14));
            Until(second, () => second.State == ThrongState.Connected);
            Until(first, () => first.State == ThrongState.Closed);
            Expect(first.CloseCause == ThrongCause.Replaced);
        }

        private void AClosedClientReconnectsWithAFreshView()
        {
            using ThrongClient client = Join(player: 15), rival = Join(player: 15);
            Until(client, () => client.State == ThrongState.Closed);
            int stale = client.Entities.Length;
            client.Reconnect(url, Ticket(15));
            client.Update();
            Expect(client.Events.ToArray().Count(happened => happened.Kind == ThrongEventKind.Left) == stale);
            Expect(client is { State: ThrongState.Connecting, Welcome: null, Space: null, CloseReason: null });
            Until(client, () => !client.Entities.IsEmpty);
            Expect(client.Welcome is { Player: { Number: 15 } } && client.Space is { Map: "main" });
        }

        private void ABadTicketClosesWithItsCause()
        {
            using ThrongClient client = ThrongClient.Connect(url, "not a ticket");
            Until(client, () => client.State == ThrongState.Closed);
            Expect(client.CloseCause == ThrongCause.BadTicket && client.CloseReason!.Contains("refused"));
            Expect(client.Welcome is null && client.Space is null && client.Entities.IsEmpty);
        }

        private void MisuseThrowsWithTheReason()
        {
            Expect(Thrown(() => ThrongClient.Connect(url, null!)) is ArgumentNullException { ParamName: "ticket" });
            Expect(Thrown(() => ThrongClient.Connect("a\0b", "")) is ArgumentException { ParamName: "url" });
            Expect(Thrown(() => ThrongClient.TrustAuthorities("hello")) is ThrongException { Result: ThrongResult.InvalidArgument });
            ThrongClient client = ThrongClient.Connect("", "");
            Exception? tooLong = Thrown(() => client.SetInput(default, new byte[257]));
            Expect(tooLong is ThrongException { Result: ThrongResult.InvalidArgument } && tooLong.Message.Contains("257"));
            client.Dispose();
            client.Dispose();
            Expect(Thrown(client.Update) is ObjectDisposedException);
        }

        private ThrongClient Join(int player)
        {
            ThrongClient client = ThrongClient.Connect(url, Ticket(player));
            Until(client, () => client.Entities.ToArray().Any(entity => entity.Kind == ThrongKind.Npc));
            return client;
        }

        private string Ticket(int player) => OutputOf(throng, $"ticket --player {player} --lifetime 9min");

        private static void Roam(ThrongClient client, ushort buttons, ReadOnlySpan<byte> payload = default)
        {
            (double sin, double cos) = (Math.Sin(client.WorldTimeSeconds / 3), Math.Cos(client.WorldTimeSeconds / 3));
            client.SetInput(new ThrongInput { MoveX = (float)cos, MoveY = (float)sin, Buttons = buttons }, payload);
        }

        // .NET Standard has no JSON parser. Both braces show that the whole message was read.
        private static bool IsJson(ReadOnlyMemory<byte> bytes) =>
            Regex.IsMatch(Encoding.UTF8.GetString(bytes.Span), "^{\"\\w+\":[ -~]*}$");

        private static void Until(ThrongClient client, Func<bool> isDone, [CallerLineNumber] int line = 0)
        {
            var waited = Stopwatch.StartNew();
            for (client.Update(); !isDone(); client.Update())
            {
                if (waited.Elapsed > WaitLimit || client.State == ThrongState.Closed)
                {
                    throw new InvalidOperationException($"Line {line} waited in vain. {client.CloseReason}");
                }
                Thread.Sleep(10);
            }
        }
    }
}
