// A whole game server. Its one player fights the demo's boss, and gets the loot once whatever fails meanwhile.
//
//     throng dev --no-referee
//     THRONG_GAME_KEY=$(throng key game) dotnet GameServer.dll 127.0.0.1:7402 ledger.txt

using System;
using System.IO;
using System.Linq;
using System.Threading;
using Throng;

const int Player = 1, FrameMilliseconds = 20, FramesPerStrike = 25;

if (args.Length != 2 || Environment.GetEnvironmentVariable("THRONG_GAME_KEY") is not string key)
{
    Console.Error.WriteLine("usage: THRONG_GAME_KEY=KEY GameServer GATEWAYS LEDGER");
    return 1;
}

using ThrongServer server = ThrongServer.Start(args[0], key, new ThrongServerOptions { Name = "example", NearbyMetres = 40 });
server.SetPlayer(new ThrongPlayer { Id = Player, Position = new ThrongVector(410, 427, 0) });
for (int frame = 0; ; frame++)
{
    while (server.TryPoll(out ThrongServerEvent happened))
    {
        switch (happened.Kind)
        {
            case ThrongServerEventKind.Connected: Console.WriteLine($"playing in {happened.Name}"); break;
            case ThrongServerEventKind.Disconnected: Console.WriteLine($"reconnecting: {happened.Reason}"); break;
            case ThrongServerEventKind.Failed: Console.Error.WriteLine(happened.Reason); return 1;
            case ThrongServerEventKind.Attack: Console.WriteLine($"hit by {happened.Archetype}"); break;
            case ThrongServerEventKind.Outcome: Console.WriteLine($"command {happened.Command}: {happened.Outcome}"); break;
            case ThrongServerEventKind.Death when happened.Player == Player: GrantLoot(args[1], happened); break;
        }
        if (happened.Key is not null) server.Acknowledge(happened.Key);
    }
    foreach (ThrongNpc npc in frame % FramesPerStrike == 0 ? server.GetNearby(Player) : default)
    {
        if (npc.Archetype != "bog_matron") continue;
        server.Damage(npc.Id, 50, Player);
        Console.WriteLine("striking the boss");
    }
    Thread.Sleep(FrameMilliseconds);
}

// One line holds both the death's key and its loot, so neither is stored without the other. A real game writes the two
// in one transaction of its database. If the write throws, the death is not acknowledged, and comes after a restart.
static void GrantLoot(string ledger, ThrongServerEvent death)
{
    string entry = $"{death.Key} {death.Archetype}";
    bool isPaid = File.Exists(ledger) && File.ReadLines(ledger).Contains(entry);
    if (!isPaid) File.AppendAllLines(ledger, new[] { entry });
    Console.WriteLine($"{death.Archetype} died: {(isPaid ? "heard before" : "loot granted")}");
}
