using System;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;

namespace Throng.Tests
{
    /// <summary>
    /// Prints what the compiled wrapper believes of throng.h, as C that compiles only if all of it is true: each
    /// function's signature, each struct's size, each field's offset and type, and each constant.
    /// </summary>
    internal static class Layout
    {
        private const BindingFlags Any = BindingFlags.Public | BindingFlags.NonPublic;

        internal static void Print()
        {
            // C# cannot say const, and has one type for both kinds of byte.
            Console.WriteLine("#include <stddef.h>\n#include <stdint.h>\n#define const\n#define char uint8_t");
            Console.WriteLine("#include \"throng.h\"");
            Assembly wrapper = typeof(ThrongClient).Assembly;
            Type native = wrapper.GetType("Throng.Native", throwOnError: true)!;
            MethodInfo[] functions = native.GetMethods(Any | BindingFlags.Static)
                .Where(method => method.Attributes.HasFlag(MethodAttributes.PinvokeImpl)).ToArray();
            foreach (MethodInfo function in functions)
            {
                string parameters = string.Join(", ", function.GetParameters().Select(p => InC(p.ParameterType)));
                string signature = $"{InC(function.ReturnType)} (*)({(parameters == "" ? "void" : parameters)})";
                string handle = function.Name.Contains("_server_") ? "ThrongServer *" : "ThrongClient *";
                Require(HasType($"&{function.Name}", signature.Replace("IntPtr", handle)));
            }
            foreach (FieldInfo constant in native.GetFields(Any | BindingFlags.Static).Where(f => f.FieldType.IsPrimitive))
            {
                Require($"THRONG_{Shout(constant.Name)} == {constant.GetRawConstantValue()}");
            }
            foreach (Type type in wrapper.GetTypes().Where(type => type.IsEnum))
            {
                PrintEnum(type);
            }
            var passed = functions.SelectMany(f => f.GetParameters()).Select(p => p.ParameterType.GetElementType());
            foreach (Type? type in passed.Where(t => t?.Assembly == wrapper).Append(typeof(ThrongVector)).Distinct())
            {
                PrintStruct(type!);
            }
        }

        private static void PrintEnum(Type type)
        {
            bool isBits = type == typeof(ThrongChanges);
            string prefix = isBits ? "THRONG_CHANGED" : Shout(InC(type));
            foreach (FieldInfo value in type.GetFields(BindingFlags.Public | BindingFlags.Static).Skip(isBits ? 1 : 0))
            {
                Require($"{prefix}_{Shout(value.Name)} == {value.GetRawConstantValue()}");
            }
        }

        private static void PrintStruct(Type type)
        {
            Require($"sizeof({InC(type)}) == {Marshal.SizeOf(type)}");
            foreach (FieldInfo field in type.GetFields(Any | BindingFlags.Instance))
            {
                string name = Regex.Replace(field.Name, "^<(.*)>k__BackingField$", "$1");
                name = Shout(name.Replace("Seconds", "S").Replace("Metres", "M")).ToLowerInvariant();
                Require($"offsetof({InC(type)}, {name}) == {Marshal.OffsetOf(type, field.Name)}");
                Require(HasType($"(({InC(type)} *)0)->{name}", InC(field.FieldType)));
            }
        }

        private static string InC(Type type) => type.Name switch
        {
            _ when type.IsByRef => InC(type.GetElementType()!) + " *",
            "Byte" => "uint8_t",
            "UInt32" => "uint32_t",
            "UInt64" => "uint64_t",
            "UIntPtr" => "size_t",
            "Single" => "float",
            "Double" => "double",
            "InlineText" => "uint8_t *",
            "ClientHandle" => "ThrongClient *",
            "ServerHandle" => "ThrongServer *",
            string name => name.Replace("Native", "Throng"),
        };

        private static string Shout(string name) => Regex.Replace(name, "(?<!^)[A-Z]", "_$0").ToUpperInvariant();

        private static string HasType(string expression, string type) => $"_Generic({expression}, {type}: 1, default: 0)";

        private static void Require(string truth) => Console.WriteLine($"_Static_assert({truth}, \"{truth}\");");
    }
}
