"""A module is an object that knows which of its attributes are weights, and which are modules."""

from collections import OrderedDict, namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

from .._missing import NotInThePage, lacks
from .._tensor import Tensor, wrap
from ..autograd import no_grad

Keys = namedtuple("Keys", "missing_keys unexpected_keys")


class Parameter(Tensor):
    """A tensor that a module counts among its weights."""

    def __init__(self, data: Tensor, requires_grad: bool = True):
        vars(self).update(vars(wrap(data._array, data._version)))
        self.requires_grad_(requires_grad)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Module:
    def __init__(self) -> None:
        self.training = True
        self._buffers: dict[str, bool] = {}  # whether each is saved with the weights

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.forward(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name == "forward":
            title = type(self).__name__
            raise NotImplementedError(
                f'Module [{title}] is missing the required "forward" function'
            )
        lacks("Module", name, f"{type(self).__name__!r} object")

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, Module | Parameter) and "_buffers" not in vars(self):
            raise AttributeError(f"cannot assign {name!r} before Module.__init__() call")
        if isinstance(vars(self).get(name), Parameter) and not isinstance(value, Parameter | None):
            raise TypeError(
                f"cannot assign {type(value).__name__!r} as parameter {name!r} (torch.nn.Parameter"
                " or None expected)"
            )
        super().__setattr__(name, value)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        self._buffers[name] = persistent
        setattr(self, name, tensor)

    def named_children(self) -> Iterator[tuple[str, "Module"]]:
        return ((name, x) for name, x in vars(self).items() if isinstance(x, Module))

    def children(self) -> Iterator["Module"]:
        return (child for _, child in self.named_children())

    def _tree(self, prefix: str) -> Iterator[tuple[str, "Module"]]:
        yield prefix, self
        for name, child in self.named_children():
            yield from child._tree(dotted(prefix, name))

    def named_modules(self, *, prefix: str = "") -> Iterator[tuple[str, "Module"]]:
        return once_each(self._tree(prefix))

    def modules(self) -> Iterator["Module"]:
        return (module for _, module in self.named_modules())

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        found = (
            (dotted(path, name), x)
            for path, module in (self._tree(prefix) if recurse else [(prefix, self)])
            for name, x in vars(module).items()
            if isinstance(x, Parameter)
        )
        return once_each(found) if remove_duplicate else found

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (x for _, x in self.named_parameters(recurse=recurse))

    def state_dict(self) -> dict[str, Tensor]:
        state: dict[str, Tensor] = OrderedDict()
        for path, module in self._tree(""):
            state |= module.named_parameters(path, recurse=False, remove_duplicate=False)
            state |= {
                dotted(path, k): vars(module)[k] for k, kept in module._buffers.items() if kept
            }
        return OrderedDict((name, x.detach()) for name, x in state.items() if x is not None)

    def load_state_dict(
        self, state_dict: Mapping[str, Tensor], strict: bool = True, assign: bool = False
    ) -> Keys:
        if assign:
            raise NotInThePage("the argument `assign` of `load_state_dict`")
        own = self.state_dict()
        keys = Keys(
            [k for k in own if k not in state_dict], [k for k in state_dict if k not in own]
        )
        shared = [name for name in own if name in state_dict]
        faults = [f"size mismatch for {k}" for k in shared if own[k].shape != state_dict[k].shape]
        if strict:
            faults += [f"Missing key in state_dict: {name}" for name in keys.missing_keys]
            faults += [f"Unexpected key in state_dict: {name}" for name in keys.unexpected_keys]
        if faults:
            title = f"Error(s) in loading state_dict for {type(self).__name__}:"
            raise RuntimeError("\n\t".join([title, *faults]))
        with no_grad():
            for name in shared:
                own[name].copy_(state_dict[name])
        return keys

    def apply(self, fn: Callable[["Module"], Any]) -> Self:
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for x in self.parameters():
            x.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        for x in self.parameters():
            x._grad = None if set_to_none or x._grad is None else x._grad.zero_()

    def to(self, *arguments: Any, **keywords: Any) -> Self:
        if any(x.to(*arguments, **keywords) is not x for x in self.parameters()):
            raise NotInThePage("changing the dtype of a module")
        return self


def dotted(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def once_each(named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Tied weights are listed under their first name only."""
    seen = set()
    for name, x in named:
        if id(x) not in seen:
            seen.add(id(x))
            yield name, x


class ModuleList(Module):
    """Its modules are attributes named 0, 1, 2 and so on."""

    def __init__(self, modules: Iterable[Module] | None = None):
        super().__init__()
        self.extend(modules or [])

    def append(self, module: Module) -> Self:
        if not isinstance(module, Module):
            raise TypeError(f"{type(module).__name__} is not a Module subclass")
        setattr(self, str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        for module in modules:
            self.append(module)
        return self

    def __iter__(self) -> Iterator[Module]:
        return self.children()

    def __len__(self) -> int:
        return len(list(self.children()))

    def __getitem__(self, index: Any) -> Any:
        found = list(self.children())[index]
        return ModuleList(found) if isinstance(index, slice) else found


class Sequential(ModuleList):
    def __init__(self, *modules: Module):
        if modules and isinstance(modules[0], OrderedDict):
            raise NotInThePage("a `Sequential` with named parts")
        super().__init__(modules)

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Sequential(*found) if isinstance(index, slice) else found

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input
