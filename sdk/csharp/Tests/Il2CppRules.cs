using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Metadata;
using System.Reflection.PortableExecutable;
using System.Runtime.InteropServices;

namespace Throng.Tests
{
    /// <summary>
    /// Finds what in a compiled assembly IL2CPP cannot run, or what Unity's code stripping could break. The rules
    /// follow "Scripting restrictions" in Unity's manual, and are stricter: they allow no reflection and no callback.
    /// </summary>
    internal static class Il2CppRules
    {
        private const string Filter = "filters an exception";
        private const string GenericVirtual = "is a generic virtual method";
        private const string NotPlain = "passes more than plain data";
        private const BindingFlags Declared = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance |
            BindingFlags.Static | BindingFlags.DeclaredOnly;

        // Each is the start of a type's full name.
        private static readonly (string Prefix, string Rule)[] BannedTypes =
        {
            ("System.Reflection.Emit.", "generates code"),
            ("System.Linq.Expressions.", "generates code"),
            ("Microsoft.CSharp.RuntimeBinder.", "uses dynamic"),
            ("System.Reflection.", "uses reflection"),
            ("System.Activator", "uses reflection"),
            ("System.Runtime.Serialization.", "uses reflection"),
            ("System.Runtime.InteropServices.Marshal", "marshals at run time"),
            ("System.Diagnostics.Process", "starts a process"),
        };

        internal static void Check()
        {
            // First show that every rule can fail: this assembly breaks each, in Il2CppViolations.
            string[] rules = BannedTypes.Select(banned => banned.Rule).Append(Filter).Append(GenericVirtual).Append(NotPlain).ToArray();
            string[] missed = rules.Except(Violations(typeof(Il2CppViolations).Assembly).Select(found => found.Rule)).ToArray();
            if (missed.Length > 0)
            {
                throw new InvalidOperationException($"The check missed code that {string.Join(", or ", missed)}.");
            }
            string[] found = Violations(typeof(ThrongClient).Assembly).Select(it => $"{it.Place} {it.Rule}").ToArray();
            if (found.Length > 0)
            {
                throw new InvalidOperationException($"IL2CPP may not run the wrapper:\n{string.Join('\n', found)}");
            }
        }

        private static IEnumerable<(string Place, string Rule)> Violations(Assembly assembly)
        {
            foreach (string type in ReferencedTypes(assembly).Where(name => !name.EndsWith("Attribute", StringComparison.Ordinal)))
            {
                foreach ((_, string rule) in BannedTypes.Where(it => type.StartsWith(it.Prefix, StringComparison.Ordinal)))
                {
                    yield return (type, rule);
                }
            }
            foreach (MethodBase method in assembly.GetTypes().SelectMany(type => type.GetMembers(Declared)).OfType<MethodBase>())
            {
                string place = $"{method.DeclaringType}.{method.Name}";
                if (method.GetMethodBody()?.ExceptionHandlingClauses.Any(IsFilter) == true)
                {
                    yield return (place, Filter);
                }
                if (method is { IsVirtual: true, IsGenericMethod: true })
                {
                    yield return (place, GenericVirtual);
                }
                if (method is MethodInfo import && import.Attributes.HasFlag(MethodAttributes.PinvokeImpl) &&
                    !(IsBlittable(import.ReturnType) && import.GetParameters().All(it => IsPlainArgument(it.ParameterType))))
                {
                    yield return (place, NotPlain);
                }
            }
        }

        private static bool IsFilter(ExceptionHandlingClause clause) => clause.Flags == ExceptionHandlingClauseOptions.Filter;

        // A handle that is passed by reference would be constructed by the marshaller, through reflection.
        private static bool IsPlainArgument(Type type) =>
            type.IsByRef ? IsBlittable(type.GetElementType()!) : IsBlittable(type) || type.IsSubclassOf(typeof(SafeHandle));

        private static bool IsBlittable(Type type) => type.IsPrimitive
            ? type != typeof(bool) && type != typeof(char)
            : type.IsEnum || (type is { IsValueType: true, IsGenericType: false, IsLayoutSequential: true } &&
                type.GetFields(Declared).All(field => field.IsStatic || IsBlittable(field.FieldType)));

        private static List<string> ReferencedTypes(Assembly assembly)
        {
            using var file = new PEReader(File.OpenRead(assembly.Location));
            MetadataReader metadata = file.GetMetadataReader();
            return metadata.TypeReferences.Select(metadata.GetTypeReference)
                .Select(type => $"{metadata.GetString(type.Namespace)}.{metadata.GetString(type.Name)}").ToList();
        }
    }
}
