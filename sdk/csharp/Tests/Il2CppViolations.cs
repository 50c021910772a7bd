using System;
using System.Diagnostics;
using System.Reflection.Emit;
using System.Runtime.InteropServices;

namespace Throng.Tests
{
    /// <summary>Breaks each of <see cref="Il2CppRules"/>. It is inspected, and never run.</summary>
    internal abstract class Il2CppViolations
    {
        internal abstract void GenericAndVirtual<T>();

        internal static object Filtered(dynamic anything)
        {
            try
            {
                return new object[] { anything.Member, OpCodes.Nop, Marshal.SizeOf<int>(), Process.GetCurrentProcess() };
            }
            catch (InvalidOperationException exception) when (exception.Message.Length > 0)
            {
                return exception.GetType().GetMethods();
            }
        }

        [DllImport("none")]
        internal static extern void CallsBack(Action callback);
    }
}
