// No test framework, so that the .NET SDK alone builds it. scripts/test-sdks runs every command.

using System;
using Throng.Tests;

if (args.Length == 1 && args[0] == "layout")
{
    Layout.Print();
    return 0;
}
if (args.Length == 3 && args[0] == "live")
{
    new Live(url: args[1], throng: args[2]).Run();
    return 0;
}
if (args.Length == 3 && args[0] == "level")
{
    new Live(url: args[1], throng: args[2]).RunOnLevel();
    return 0;
}
Console.Error.WriteLine("usage: Tests layout | Tests live|level GATEWAY_HTTP_URL THRONG_PROGRAM");
return 1;
