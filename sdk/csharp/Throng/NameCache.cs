#nullable enable

using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;

namespace Throng
{
    /// <summary>Turns the names inside structs into strings, and keeps them so that a frame makes no garbage.</summary>
    internal sealed class NameCache
    {
        // Players' names come through here too, and have no other limit.
        private const int MaxNames = 4096;

        private readonly Dictionary<int, string> byHash = new Dictionary<int, string>();

        internal static string DecodeOnce(InlineText text) => Encoding.UTF8.GetString(BytesOf(ref text));

        internal string Decode(InlineText text)
        {
            Span<char> characters = stackalloc char[Native.TextBytes];
            characters = characters.Slice(0, Encoding.UTF8.GetChars(BytesOf(ref text), characters));
            int hash = 0;
            foreach (char character in characters)
            {
                hash = unchecked(31 * hash + character);
            }
            if (byHash.TryGetValue(hash, out string? name) && characters.SequenceEqual(name.AsSpan()))
            {
                return name;
            }
            if (byHash.Count == MaxNames)
            {
                byHash.Clear();
            }
            return byHash[hash] = characters.ToString();
        }

        private static ReadOnlySpan<byte> BytesOf(ref InlineText text)
        {
            ReadOnlySpan<byte> bytes = MemoryMarshal.AsBytes(MemoryMarshal.CreateReadOnlySpan(ref text, 1));
            return bytes.Slice(0, bytes.IndexOf((byte)0));
        }
    }
}
