"""Fits an op's inputs and attributes to a function's parameters."""

import inspect
from typing import Any, Callable, Dict, Optional, Sequence


class Parameters:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._signature: Optional[inspect.Signature]
        try:
            self._signature = inspect.signature(function)
        except (TypeError, ValueError):  # many builtins have none
            self._signature = None
        parameters = self._signature.parameters.values() if self._signature else ()
        self._takes_any_keyword = any(p.kind == p.VAR_KEYWORD for p in parameters)
        self.keywords = [
            p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
        ]

    def accepted(self, attrs: Dict[str, Any]) -> Dict[str, Any]:
        if self._takes_any_keyword:
            return dict(attrs)
        return {name: value for name, value in attrs.items() if name in self.keywords}

    def wants_dtype(self, has_inputs: bool) -> bool:
        """Beside inputs, an optional `dtype` is a library's own way to ask for a conversion."""
        if self._signature is None or "dtype" not in self.keywords:
            return False
        return (
            not has_inputs or self._signature.parameters["dtype"].default is inspect.Parameter.empty
        )

    def misfit(self, input_names: Sequence[str], attrs: Dict[str, Any]) -> Optional[str]:
        """Why the function cannot be called with these, if it cannot."""
        if self._signature is None:
            return None
        try:
            self._signature.bind(*input_names, **attrs)
        except TypeError as error:
            return str(error)
        return None
