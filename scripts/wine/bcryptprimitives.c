// The one function of Windows 10's bcryptprimitives.dll that Rust needs, for versions of Wine without that
// library.

#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) {
    return RtlGenRandom(bytes, (ULONG)count);
}
