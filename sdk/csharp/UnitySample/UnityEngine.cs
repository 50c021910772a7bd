// The declarations from Unity's scripting reference that the sample uses. They are for the compiler, and cannot be run.
#pragma warning disable CS0626, CS0824, CA1708, CA1716, CA1720

namespace UnityEngine
{
    public class Object
    {
        public extern string name { get; set; }
        public static extern T Instantiate<T>(T original) where T : Object;
        public static extern void Destroy(Object obj);
    }

    public class Component : Object
    {
        public extern GameObject gameObject { get; }
        public extern Transform transform { get; }
    }

    public class MonoBehaviour : Component { }

    public class Transform : Component
    {
        public extern Vector3 position { get; set; }
        public extern void SetPositionAndRotation(Vector3 position, Quaternion rotation);
    }

    public sealed class GameObject : Object
    {
        public extern Transform transform { get; }
        public static extern GameObject CreatePrimitive(PrimitiveType type);
    }

    public enum PrimitiveType { Sphere, Capsule }

    public struct Vector3
    {
        public float x, y, z;
        public extern Vector3(float x, float y, float z);
        public static extern Vector3 ClampMagnitude(Vector3 vector, float maxLength);
        public static extern Vector3 operator +(Vector3 a, Vector3 b);
        public static extern Vector3 operator *(Vector3 a, float d);
    }

    public struct Quaternion
    {
        public static extern Quaternion LookRotation(Vector3 forward);
    }

    public static class Application
    {
        public static extern string persistentDataPath { get; }
    }

    public static class Debug
    {
        public static extern void Log(object message);
        public static extern void LogError(object message);
    }

    public static class Input
    {
        public static extern float GetAxis(string axisName);
        public static extern bool GetButton(string buttonName);
    }

    public static class Time
    {
        public static extern float deltaTime { get; }
    }

    [System.AttributeUsage(System.AttributeTargets.Field)]
    public sealed class TooltipAttribute : System.Attribute
    {
        public extern TooltipAttribute(string tooltip);
    }
}
