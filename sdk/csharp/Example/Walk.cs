// Joins a gateway and walks in a square, until it has moved and has seen NPCs enter, change and leave.
//
//     dotnet Example.dll GATEWAY_HTTP_URL TICKET

using System;
using System.Numerics;
using System.Threading;
using Throng;

const int FramesPerSecond = 50, FramesPerSide = 4 * FramesPerSecond, MaxFrames = 120 * FramesPerSecond;

if (args.Length != 2)
{
    Console.Error.WriteLine("usage: Example GATEWAY_HTTP_URL TICKET");
    return 1;
}

Vector2[] sides = { Vector2.UnitX, Vector2.UnitY, -Vector2.UnitX, -Vector2.UnitY };
int entered = 0, changed = 0, left = 0;
Vector2? start = null;
float farthestMetres = 0;
bool isDone = false;

using (ThrongClient client = ThrongClient.Connect(args[0], args[1]))
{
    for (int frame = 0; frame < MaxFrames && !isDone && client.State != ThrongState.Closed; frame++)
    {
        client.Update();
        foreach (ThrongEvent happened in client.Events)
        {
            // A game would make, animate and remove its own objects here.
            switch (happened.Kind, happened.Entity.Kind)
            {
                case (ThrongEventKind.Space, _): Console.WriteLine($"on the map {client.Space?.Map}"); break;
                case (ThrongEventKind.Closed, _): Console.Error.WriteLine(client.CloseReason); break;
                case (ThrongEventKind.Entered, ThrongKind.Npc): entered++; break;
                case (ThrongEventKind.Changed, ThrongKind.Npc): changed++; break;
                case (ThrongEventKind.Left, ThrongKind.Npc): left++; break;
            }
        }
        foreach (ThrongEntity entity in client.Entities)
        {
            // A game would move each object to entity.Position here.
            if (entity.Id == client.Welcome?.Player)
            {
                var ground = new Vector2(entity.Position.X, entity.Position.Y);
                start ??= ground;
                farthestMetres = Math.Max(farthestMetres, Vector2.Distance(start.Value, ground));
            }
        }
        Vector2 side = sides[frame / FramesPerSide % sides.Length];
        client.SetInput(new ThrongInput { MoveX = side.X, MoveY = side.Y });

        isDone = farthestMetres > 5 && entered > 0 && changed > 0 && left > 0;
        Thread.Sleep(1000 / FramesPerSecond);
    }
}
ThrongClient.Finish(TimeSpan.FromSeconds(5));

Console.WriteLine($"moved {farthestMetres:F1} m; NPCs entered {entered} times, changed {changed} and left {left}");
return isDone ? 0 : 1;
