# llama.cpp's "common" library is most of the compile time, and llm-ls never loads it.
set(LLAMA_BUILD_COMMON OFF)
