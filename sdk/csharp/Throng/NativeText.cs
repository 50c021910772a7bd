#nullable enable

using System;
using System.Text;

namespace Throng
{
    /// <summary>UTF-8 to and from the library.</summary>
    internal static class NativeText
    {
        internal delegate ThrongResult Reader(ref byte buffer, nuint capacity, out nuint length);

        internal static byte[] Encode(string text, string name)
        {
            if (text is null)
            {
                throw new ArgumentNullException(name);
            }
            if (text.Contains('\0'))
            {
                throw new ArgumentException("It holds a NUL character.", name);
            }
            return Encoding.UTF8.GetBytes(text + '\0');
        }

        /// <summary>Null if there is no such text.</summary>
        internal static string? Read(Reader read)
        {
            byte none = 0;
            ThrongResult result = read(ref none, 0, out nuint length);
            if (result != ThrongResult.BufferTooSmall && !ThrongException.IsFound(result))
            {
                return null;
            }
            var buffer = new byte[(int)length + 1];
            ThrongException.Check(read(ref buffer[0], (nuint)buffer.Length, out length));
            return Encoding.UTF8.GetString(buffer, 0, (int)length);
        }

        internal static string? ReadName(ClientHandle client, NativeTable table, uint index) =>
            Read((ref byte buffer, nuint capacity, out nuint length) =>
                Native.throng_get_name(client, (uint)table, index, ref buffer, capacity, out length));

        internal static string? ReadCloseReason(ClientHandle client) =>
            Read((ref byte buffer, nuint capacity, out nuint length) =>
                Native.throng_get_close_reason(client, ref buffer, capacity, out length));
    }
}
