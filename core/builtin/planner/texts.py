TEXTS = {
    "planning": {"en": "Planning...", "zh": "正在规划……"},
    "working": {"en": "Working on it...", "zh": "正在处理……"},
    "plan": {"en": "Plan:\n{plan}", "zh": "计划：\n{plan}"},
    "step": {"en": "Now: {step}", "zh": "当前步骤：{step}"},
    "resumed": {
        "en": "I was restarted, and am going on with the plan.",
        "zh": "我刚刚重启过，现在继续执行计划。",
    },
    "withdrawn": {"en": "Stopped.", "zh": "已停止。"},
    "mode_on": {
        "en": "Messages in this chat now go to the planner, until {prefix}plan off.",
        "zh": "本聊天的消息现在交给规划器处理，发送 {prefix}plan off 退出。",
    },
    "mode_off": {"en": "This chat is back to ordinary answers.", "zh": "本聊天已恢复普通对话。"},
    "no_python": {
        "en": "The planner needs the interpreter, which is not running or not open to you. The owner can set"
        " enabled = true under [plugins.interpreter].",
        "zh": "规划器需要代码解释器，但它没有运行，或你无权使用。"
        "管理员可在 [plugins.interpreter] 下设置 enabled = true。",
    },
    "no_tools": {
        "en": "The planner is set to plugin_only, and there is no tool that you may use.",
        "zh": "规划器处于 plugin_only 模式，但没有你可以使用的工具。",
    },
    "malformed": {
        "en": "The model did not write a usable plan. Try again, or with a stronger model.",
        "zh": "模型没能写出可用的计划。请重试，或换用更强的模型。",
    },
    "step_limit": {
        "en": "I stopped after {steps} steps without finishing. Ask again to go on from here.",
        "zh": "已执行 {steps} 个步骤仍未完成，先停在这里。再次提出请求即可继续。",
    },
    "model_failed": {
        "en": "The model could not be reached, so the plan is unfinished. Ask again to go on from here.",
        "zh": "模型调用失败，计划尚未完成。再次提出请求即可继续。",
    },
    "interrupted": {
        "en": "The plan was interrupted. Ask again to go on from here.",
        "zh": "计划被中断了。再次提出请求即可继续。",
    },
}
