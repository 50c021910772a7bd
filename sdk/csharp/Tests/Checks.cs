using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Throng.Tests
{
    /// <summary>What the tests need in place of a test framework.</summary>
    internal static class Checks
    {
        internal static readonly TimeSpan WaitLimit = TimeSpan.FromMinutes(2);

        internal static void RunAll(params Action[] tests)
        {
            foreach (Action test in tests)
            {
                test();
                Console.WriteLine($"ok {test.Method.Name}");
            }
            Expect(ThrongClient.Finish(WaitLimit));
        }

        internal static string OutputOf(string program, string arguments)
        {
            var start = new ProcessStartInfo(program, arguments) { UseShellExecute = false };
            (start.RedirectStandardOutput, start.RedirectStandardError) = (true, true);
            using Process process = Process.Start(start)!;
            return process.StandardOutput.ReadToEnd();
        }

        internal static Exception? Thrown(Action action)
        {
            try
            {
                action();
                return null;
            }
            catch (Exception exception)
            {
                return exception;
            }
        }

        internal static void Expect(bool truth, [CallerLineNumber] int line = 0)
        {
            if (!truth)
            {
                throw new InvalidOperationException($"What line {line} expects is false.");
            }
        }
    }
}
