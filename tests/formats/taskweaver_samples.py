import textwrap


def pair(name, body, signature="", spec=""):
    """The Python and YAML files of a TaskWeaver plugin whose call has this body."""
    code = "from taskweaver.plugin import Plugin, register_plugin\n@register_plugin\nclass Sample(Plugin):\n"
    code += f"    def __call__(self, {signature}):\n{textwrap.indent(textwrap.dedent(body), ' ' * 8)}\n"
    return {
        f"{name}.py": code,
        f"{name}.yaml": f"name: {name}\ndescription: A sample.\n{textwrap.dedent(spec)}",
    }
