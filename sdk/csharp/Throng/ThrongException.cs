#nullable enable

using System;

namespace Throng
{
    /// <summary>A call was wrong, or the library failed. A connection that fails or closes is not an exception.</summary>
    public sealed class ThrongException : Exception
    {
        private ThrongException(ThrongResult result, string? message) : base(message) => Result = result;

        /// <summary>The library's code.</summary>
        public ThrongResult Result { get; }

        internal static void Check(ThrongResult result)
        {
            if (result != ThrongResult.Ok)
            {
                throw new ThrongException(result, NativeText.Read(Native.throng_last_error));
            }
        }

        /// <summary>False for the failures that a correct caller meets. It throws for the rest.</summary>
        internal static bool IsFound(ThrongResult result)
        {
            if (result is ThrongResult.NotFound or ThrongResult.NotConnected or ThrongResult.Busy)
            {
                return false;
            }
            Check(result);
            return true;
        }
    }
}
