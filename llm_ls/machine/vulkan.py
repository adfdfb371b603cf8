"""Prints the names of the discrete GPUs that Vulkan finds."""

import ctypes
import sys

LOADER = "vulkan-1.dll" if sys.platform == "win32" else "libvulkan.so.1"
INSTANCE_CREATE_INFO, DISCRETE_GPU, MAX_DEVICES = 1, 2, 16


class Properties(ctypes.Structure):
    """VkPhysicalDeviceProperties, with room for the limits that follow the name."""

    _fields_ = (
        ("ids", ctypes.c_uint32 * 4),
        ("kind", ctypes.c_int),
        ("name", ctypes.c_char * 256),
        ("rest", ctypes.c_uint64 * 256),
    )


def devices() -> list[Properties]:
    vulkan, instance = ctypes.CDLL(LOADER), ctypes.c_void_p()
    create_info = (ctypes.c_uint64 * 8)(INSTANCE_CREATE_INFO)  # its other fields are zero
    if vulkan.vkCreateInstance(create_info, None, ctypes.byref(instance)):
        return []
    count, handles = ctypes.c_uint32(MAX_DEVICES), (ctypes.c_void_p * MAX_DEVICES)()
    vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles)
    found = {handle: Properties() for handle in handles if handle}
    for handle, properties in found.items():
        vulkan.vkGetPhysicalDeviceProperties(ctypes.c_void_p(handle), ctypes.byref(properties))
    return list(found.values())


if __name__ == "__main__":
    sys.stdout.buffer.writelines(device.name + b"\n" for device in devices() if device.kind == DISCRETE_GPU)
