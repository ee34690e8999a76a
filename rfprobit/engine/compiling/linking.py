"""Compiling a kernel and its helpers as one unit.

Left alone, numba optimises each helper and makes machine code for it, and does both again in each
of its callers, though only the copy that is inlined into the kernel ever runs. Here a helper stops
at LLVM's unoptimised code, and the kernel optimises everything once.

This subclasses parts of numba that are not public, so `setup.cfg` bounds its version.
"""

import gc
from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags

# For closures, `with` blocks, optional arguments and array expressions, of which kernels have none.
_UNUSED_PASSES = {
    "with_lifting",
    "inline_closure_likes",
    "rewrite_semantic_constants",
    "dead_branch_prune",
    "inline_inlinables",
    "nopython_rewrites",
}


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _HelperLibrary(_Library):
    """Holds one helper's code, and lists the libraries that it calls. It cannot be run."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _KernelLibrary(_Library):
    def finalize(self) -> None:
        module, waiting, linked = self._final_module, self._linking_libraries, set()
        own = {function.name for function in module.functions if not function.is_declaration}
        while waiting:
            if (library := waiting.pop()) not in linked:
                linked.add(library)
                if isinstance(library, _HelperLibrary):
                    waiting += library._linking_libraries
                    module.link_in(library._final_module, preserve=True)
                else:
                    module.link_in(library._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if not function.is_declaration and function.name not in own:
                function.linkage = "internal"  # so that it is dropped once it has been inlined
        super().finalize()

    def _optimize_final_module(self) -> None:
        """numba's first round only prunes reference counts, and kernels have none."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Flags(Flags):
    """numba compares the flags for each candidate of each call that it types, which is slow."""

    def __hash__(self) -> int:
        return 0

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, _Flags) and self._values == other._values


class HelperCompiler(Compiler):
    library: type[_Library] = _HelperLibrary

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in _UNUSED_PASSES]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.flags = _Flags(state.flags)
        state.library = self.library(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        return super().compile_extra(function)


class KernelCompiler(HelperCompiler):
    library = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        """Typing makes millions of objects, which Python's collector would scan again and again."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()
