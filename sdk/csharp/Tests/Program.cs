// No test framework, so that the .NET SDK alone builds it. scripts/test-sdks runs every command.

using System;
using Throng.Tests;

if (args.Length == 1 && args[0] == "layout")
{
    Layout.Print();
    return 0;
}
#if NET
if (args.Length == 1 && args[0] == "il2cpp")
{
    Il2CppRules.Check();
    return 0;
}
#endif
if (args.Length == 4 && args[0] == "server")
{
    new LiveServer(url: args[1], gateway: args[2], throng: args[3]).Run();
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
Console.Error.WriteLine("usage: Tests layout|il2cpp | Tests live|level URL THRONG_PROGRAM | Tests server URL GRPC THRONG_PROGRAM");
return 1;
