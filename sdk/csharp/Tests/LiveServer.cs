using System;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;
using static Throng.Tests.Checks;
using Kind = Throng.ThrongServerEventKind;

namespace Throng.Tests
{
    /// <summary>The game server's wrapper, against a cluster that runs sdk/test-world with no referee.</summary>
    internal sealed class LiveServer
    {
        private static readonly ThrongVector Middle = new ThrongVector(80, 60, 0);
        private readonly string url, gateway, gameKey, ticketKey;

        internal LiveServer(string url, string gateway, string throng) =>
            (this.url, this.gateway, gameKey, ticketKey) = (url, gateway, OutputOf(throng, "key game"), OutputOf(throng, "key ticket"));

        internal void Run() => RunAll(
            AClientWithASignedTicketPlaysAndLeaves,
            ADeathComesAgainUntilItIsStored,
            CommandsAndReadsGoAsJson,
            AQuietFrameAllocatesNothing,
            AWrongKeyFailsWithItsReason,
            MisuseThrowsWithTheReason);

        private void AClientWithASignedTicketPlaysAndLeaves()
        {
            using ThrongServer server = Start();
            string ticket = new ThrongTicket { Player = 31, Name = "Zoë" }.Sign(ticketKey);
            using ThrongClient client = ThrongClient.Connect(url, ticket);
            Expect(Next(server, Kind.Joined) is { Player: 31, Name: "Zoë", IsSpectator: false, IsRepeat: false });

            server.SetPlayer(new ThrongPlayer { Id = 31, Position = Middle, HealthLost = 0.5f, Archetype = 7, Action = 9 });
            server.SendMessage(31, new byte[] { 4, 5 });
            ThrongEntity me = default;
            bool hasHeard = false;
            Until(server, () =>
            {
                client.Update();
                hasHeard |= client.Events.ToArray().Any(it => it.Message.ToArray().SequenceEqual(new byte[] { 4, 5 }));
                return client.TryGetEntity(new ThrongId(ThrongKind.Player, 31), out me) && hasHeard;
            });
            Expect(me is { Position: { X: > 79 and < 81, Y: > 59 and < 61 }, Health: > 0.45f and < 0.55f, Archetype: 7, Action: 9 });

            client.SetInput(new ThrongInput { MoveY = -1, Buttons = 6 }, new byte[] { 1, 2, 3 });
            Next(server, happened => happened is { Kind: Kind.Input, Player: 31, Buttons: 6 });
            Expect(server.TryGetInput(31, out ThrongInput input) && input is { MoveX: 0, MoveY: -1, Buttons: 6 });
            Expect(server.GetInputPayload(31).SequenceEqual(new byte[] { 1, 2, 3 }) && !server.TryGetInput(32, out _));

            // A client draws in the past, so it saw a walking sheep somewhere else.
            Until(server, () => server.GetNearby(31).ToArray().Zip(
                server.GetNearby(31, asSeen: true).ToArray(), (now, seen) => now.Id.Npc == seen.Id.Npc && now.Position.X != seen.Position.X).Any(it => it));

            client.Dispose();
            Expect(Next(server, Kind.Left).Player == 31);
            server.RemovePlayer(31);
            Until(server, () => server.GetNearby(31).IsEmpty);
        }

        private void ADeathComesAgainUntilItIsStored()
        {
            using ThrongServer server = Start();
            server.SetPlayer(new ThrongPlayer { Id = 32, Position = Middle });
            Expect(Next(server, Kind.Attack) is { Player: 32, Archetype: "ram", Name: "attack", Attacker: { Npc: > 0 } });
            ThrongNpc sheep = default;
            Until(server, () => (sheep = server.GetNearby(32).ToArray().FirstOrDefault(npc => npc.Archetype == "sheep")).Id.Npc != 0);
            Expect(sheep is { Health: 1, FullHealth: 1, DistanceMetres: > 0 and < 150, Action: { Length: > 0 } });
            Expect(server.GetNpcJson(32, sheep.Id.Npc)!.Contains("wool") && server.GetNpcJson(32, 0) is null);

            server.Damage(sheep.Id, 5, attacker: 32);
            ThrongServerEvent death = Next(server, Kind.Death);
            Expect(death is { Player: 32, Archetype: "sheep", Position: { X: > 0 } } && death.Npc.Equals(sheep.Id));
            Expect(server.GetEventJson()!.Contains("\"shares\""));
            server.Redeliver(death.Key!);
            Expect(Next(server, Kind.Death).Key == death.Key);
            server.Acknowledge(death.Key!);

            ulong late = server.Damage(sheep.Id, 5, attacker: 32);
            Next(server, happened => happened.Command == late && happened.Outcome == ThrongOutcome.StaleLife);
            server.RemovePlayer(32);
        }

        private void CommandsAndReadsGoAsJson()
        {
            using ThrongServer server = Start();
            Expect(server is { IsConnected: true, TickRateHz: 10 } && server.GetWelcomeJson()!.Contains("\"sheep\""));
            ulong spawn = server.Command("{\"spawn\": {\"archetype\": \"sheep\", \"position\": {\"x\": 9, \"y\": 9}}}");
            Expect(Next(server, Kind.Outcome) is { Outcome: ThrongOutcome.Applied, Npc: { Npc: > 0 } } made && made.Command == spawn);
            server.Command("{\"spawn\": {\"archetype\": \"yeti\", \"position\": {\"x\": 9, \"y\": 9}}}");
            Expect(Next(server, Kind.Outcome) is { Outcome: ThrongOutcome.Refused, Reason: { Length: > 0 } });
            server.Command("{\"door\": {\"name\": \"gate\", \"open\": true}}");
            Next(server, happened => happened is { Kind: Kind.Door, Name: "gate", IsOpen: true });
            server.Command("{\"door\": {\"name\": \"gate\"}}");
            Next(server, happened => happened is { Kind: Kind.Door, Name: "gate", IsOpen: false });
            server.RequestMap("{\"name\": \"main\"}");
            Expect(Next(server, Kind.Map) is { Name: "main", Reason: "" } && server.GetEventJson()!.Contains("\"gate\""));
            server.SetPlayer(new ThrongPlayer { Id = 33, Position = Middle, Faction = "nobody" });
            Expect(Next(server, Kind.Error) is { Player: 33 } error && error.Reason.Contains("faction"));
        }

        private void AQuietFrameAllocatesNothing()
        {
            using ThrongServer server = Start();
            // A name's first use allocates, so this waits for a stretch with none. A cost in every frame allows none.
            int quietFrames = 0;
            long allocatedBytes = 0;
            Until(server, () =>
            {
                server.SetPlayer(new ThrongPlayer { Id = 34, Position = Middle, Faction = "players" });
                server.TryGetInput(34, out _);
                server.Flush();
                bool isCrowded = server.GetNearby(34).Length > 64;
                long before = allocatedBytes;
                allocatedBytes = GC.GetAllocatedBytesForCurrentThread();
                quietFrames = isCrowded && allocatedBytes == before ? quietFrames + 1 : 0;
                return quietFrames >= 50;
            });
            server.RemovePlayer(34);
        }

        private void AWrongKeyFailsWithItsReason()
        {
            using ThrongServer server = ThrongServer.Start(gateway, ticketKey);
            Expect(Next(server, Kind.Failed).Reason.Contains("key") && server.GetWelcomeJson() is null);
        }

        private void MisuseThrowsWithTheReason()
        {
            static bool IsInvalid(Action action) => Thrown(action) is ThrongException { Result: ThrongResult.InvalidArgument };

            Expect(IsInvalid(() => ThrongServer.Start("", gameKey)) && IsInvalid(() => new ThrongTicket { Player = 1 }.Sign("?")));
            ThrongServer server = Start();
            Expect(IsInvalid(() => server.Acknowledge("hello")) && IsInvalid(() => server.SendMessage(0, new byte[65537])));
            Expect(Thrown(() => server.Command("{\"spwan\": {}}"))!.Message.Contains("spwan"));
            server.Dispose();
            Expect(Thrown(server.Flush) is ObjectDisposedException);
        }

        private ThrongServer Start()
        {
            ThrongServer server = ThrongServer.Start(gateway, gameKey, new ThrongServerOptions { NearbyMetres = 60 });
            Expect(Next(server, Kind.Connected).Name == "pasture");
            return server;
        }

        private static ThrongServerEvent Next(ThrongServer server, Kind kind, [CallerLineNumber] int line = 0) =>
            Next(server, happened => happened.Kind == kind, line);

        private static ThrongServerEvent Next(
            ThrongServer server, Func<ThrongServerEvent, bool> isWanted, [CallerLineNumber] int line = 0)
        {
            ThrongServerEvent happened = default;
            WaitFor(line, () =>
            {
                bool hasEvent;
                while ((hasEvent = server.TryPoll(out happened)) && !isWanted(happened)) { }
                return hasEvent;
            });
            return happened;
        }

        private static void Until(ThrongServer server, Func<bool> isDone, [CallerLineNumber] int line = 0) =>
            WaitFor(line, () =>
            {
                while (server.TryPoll(out _)) { }
                return isDone();
            });

        private static void WaitFor(int line, Func<bool> isDone)
        {
            for (var waited = Stopwatch.StartNew(); !isDone(); Thread.Sleep(10))
            {
                if (waited.Elapsed > WaitLimit)
                {
                    throw new InvalidOperationException($"Line {line} waited in vain.");
                }
            }
        }
    }
}
