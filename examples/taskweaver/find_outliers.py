import pandas as pd
from taskweaver.plugin import Plugin, register_plugin, test_plugin


@register_plugin
class FindOutliers(Plugin):
    def __call__(self, table: pd.DataFrame, column: str):
        values = table[column]
        low, high = values.quantile([0.25, 0.75])
        margin = self.config["fence"] * (high - low)
        outliers = table[(values < low - margin) | (values > high + margin)]
        if not outliers.empty:
            self.ctx.add_artifact(name="outliers", file_name="outliers.csv", type="df", val=outliers)
        return outliers, f"{len(outliers)} of {len(table)} rows have an unusual {column}."


@test_plugin(name="finds a spike")
def finds_a_spike(plugin):
    outliers, _ = plugin(pd.DataFrame({"load": [3, 4, 3, 5, 4, 90]}), "load")
    assert list(outliers["load"]) == [90]
