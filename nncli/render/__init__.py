"""Report → output. A renderer knows neither the engine nor which command ran."""
