"""What a model's tokens cost, from the price list that ships with genai-prices."""

lazy import genai_prices

from gate_action.model.attempt import Usage

_unpriced: set[str] = set()  # Searching every provider for a name in vain is slow.


def cost(model: str, usage: Usage, *, cache_read: int = 0, cache_write: int = 0) -> float | None:
    """US dollars, or None when unknown. The cached tokens are a part of the input tokens."""
    if usage.input_tokens is None or usage.output_tokens is None or model in _unpriced:
        return None
    try:
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=cache_read or None,
            cache_write_tokens=cache_write or None,
        )
        return float(genai_prices.calc_price(tokens, model).total_price)
    except LookupError:
        _unpriced.add(model)
    except ValueError:  # The counts contradict each other.
        pass
    return None
