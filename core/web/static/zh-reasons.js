// The bot's own reasons in Simplified Chinese, by pieces of the English. {} is any text, and $1 the first.
export default {
  // Saving
  " has been removed elsewhere, so nothing was saved.": " 已在别处被移除，因此未保存。",
  " has been changed elsewhere, so nothing was saved. It is now:":
    " 已在别处被修改，因此未保存。现在的内容是：",
  " refused these settings, so they were not kept: ": " 拒绝了这些设置，因此未保留：",
  " is off, so it has not been tried.": " 已关闭，因此尚未试用。",
  " is still starting. Its page will show how that ends.": " 仍在启动，结果会显示在它的页面上。",
  " did not load: ": " 加载失败：",
  " is not connected: ": " 未连接：",
  " has not connected yet.": " 尚未连接。",
  " stands for a secret that is not shown. Type the whole value.": " 代表未显示的密钥，请输入完整的值。",
  "it cannot be told which of the hidden values to drop. Type those that stay.":
    "无法判断要删除哪个隐藏的值，请重新输入要保留的值。",
  " cannot be read: {}. Correct that file by hand.": " 无法读取：$1。请手动修正该文件。",
  " cannot be written: {}. It is as it was.": " 无法写入：$1。文件未改动。",
  " is not valid TOML: ": " 不是有效的 TOML：",
  "this cannot be saved as the file is laid out. Change it by hand.":
    "文件的写法使此项无法保存，请手动修改。",
  '"default" stands for persona under [chat]. Choose another name.': "“default”代表默认人格，请换一个名称。",
  "TOML cannot hold that value. A list may have no null in it.": "TOML 无法保存该值，列表中不能有 null。",
  " cannot be read: {}. Check its permissions.": " 无法读取：$1。请检查它的权限。",
  "Text goes in quotes, and true and false are in lower case.": "文字要加引号，true 和 false 要小写。",
  "Fix that line.": "请修正该行。",
  "the variable {} is not set. ": "变量 $1 未设置。",

  // Values
  "this setting is required. Add it.": "此项必填，请补上。",
  "there is no such setting.": "没有这个设置项。",
  ' Did you mean "{}"?': "你是指“$1”吗？",
  " Expected one of: ": "可选值：",
  "expected a table of settings.": "应为一组设置。",
  'expected "HOST:PORT", such as "127.0.0.1:6180"': "应为“主机:端口”，例如 127.0.0.1:6180",
  'expected "PROVIDER:MODEL", or a list of those': "应为“提供商:模型”",
  'expected "tool:NAME", "command:NAME" or "plugin:ID"; * is a wildcard':
    "应为 tool:名称、command:名称 或 plugin:ID，* 是通配符",
  'expected ids that start with their adapter\'s name, as "qq:10001" does, or "*"':
    "ID 应以平台名称开头，例如 qq:10001，或写 *",
  'expected a time zone such as "Europe/Oslo".': "应为时区，例如 Asia/Shanghai。",
  "expected an address such as ": "应为一个地址，例如 ",
  "expected one line of text. It may have been pasted with a hidden character":
    "应为一行文字，粘贴时可能带入了隐藏字符",
  "there is no [providers.{}].": "没有名为 $1 的提供商。",
  " Add that table.": "请先添加它。",
  "say which adapter this user is on, such as ": "请写明该用户所在的平台，例如 ",
  "no model has a price, so it would cap nothing. ": "没有任何模型设置了价格，此上限不会生效。",
  " needs the package {}. ": " 需要软件包 $1。",
  "Install it with `{}`.": "请用 `$1` 安装。",
  "an MCP server has either a command or a url": "MCP 服务器需要命令或地址，二者选一",
  'expected a url that starts with "http://" or "https://"': "地址应以 http:// 或 https:// 开头",
  "expected an address that starts with {} or ": "地址的开头应为 $1 或 ",
  "expected the token alone, as the platform shows it.": "请只填写令牌本身，与平台显示的一致。",
  "expected a WebSocket address, such as ": "应为 WebSocket 地址，例如 ",
  "its name is part of an address. Use letters, digits, dots, - and _.":
    "名称是地址的一部分，只能使用字母、数字、点、- 和 _。",
  "this token also opens the dashboard or an adapter. Give the webhook its own.":
    "此令牌也用于控制台或某个平台，请为 Webhook 单独设置。",
  "Set input_price and output_price under [providers.NAME], or use {}_tokens.":
    "请为提供商填写输入和输出价格，或改用 $1_tokens。",
  "name a chat, such as ": "请填写会话，例如 ",
  "line {} is not valid Jinja: ": "第 $1 行不是有效的 Jinja：",
  "a template cannot read other files. Write all of it here": "模板不能读取其他文件，请把内容都写在这里",
  "Jinja has no ": "Jinja 没有 ",

  // What would have no effect
  "This would have no effect:": "以下内容不会生效：",
  '" matches nothing. ': '" 匹配不到任何对象。',
  " Correct it, or add and enable its plugin.": "请改正，或安装并启用对应的插件。",
  " matches nothing: * is a wildcard only in roles. Give each id.":
    " 无效：* 只在角色中是通配符，请逐个填写 ID。",
  '"*" matches nobody here. Leave allow empty instead.': "* 在这里无效，请改为把“允许”留空。",
  "every user has this role. Give these users a role of another name.":
    "所有用户都有此角色，请为这些用户另建一个角色。",
  "nobody has this role.": "没有人拥有此角色。",
  ' Add users = ["ADAPTER:ID"].': "请添加用户。",
  "the role holds in no chat. Name some, or remove this key.": "此角色在任何会话中都不生效，请填写会话。",
  'all of this is open to every user already. To close the rest, deny "tool:*".':
    "这些本来就对所有用户开放。要关闭其余工具，请禁止 tool:*。",
  'There is no adapter "{}".': "没有名为“$1”的平台。",
  " Start it with the NAME of an [adapters.NAME].": "请以某个平台的名称开头。",
  "It is a chat's id, and a user's looks like ": "这是会话 ID，用户 ID 形如 ",
  "A chat's id looks like {} or ": "会话 ID 形如 $1 或 ",
  "An id on {} is {}. Send the bot /id to see yours and the chat's.":
    "这不是 $1 上的 ID。向机器人发送 /id 可查看你和会话的 ID。",
  "No default model is left. Choose one, so that the bot can answer.":
    "没有默认模型了。请选择一个，机器人才能回复。",
  ' lists no model "{}".': " 的列表中没有模型“$1”。",
  "the dashboard's own chat needs this name. Choose another.": "控制台的聊天需要使用这个名称，请换一个。",
  "every user has this role. Use a role of another name.": "所有用户都有此角色，请使用另一个角色。",
  "nothing can call it. Set enabled = true under [web].": "网页服务器已关闭，无法调用它。",
  "it holds a {}, which no service puts in a key. Copy the key again.":
    "其中含有不该出现的字符（$1），请重新复制密钥。",

  // Providers
  " answered in {} s.": " 用 $1 秒作出了回答。",
  " It called a tool and read the result.": "它调用了工具并读取了结果。",
  " Chats are fitted to {} tokens.": "会话会被裁剪到 $1 token 以内。",
  " ignores tools: it was asked to call one, and did not. It can chat, but for tools, choose a more capable model, or check that the server's chat template supports them. A very small one on llama.cpp may manage with tool_examples = true under [providers.{}].":
    " 不调用工具。它可以聊天；要使用工具，请换更强的模型，或检查服务器的聊天模板。llama.cpp 上的小模型可以试试为 $1 开启“工具示例”。",
  "Not tried: the configuration names no chat or embedding model of it.": "未测试：还没有选用它的任何模型。",
  " Check api_key under {}, and the account's credit.": "请检查 $1 的 API 密钥和账户余额。",
  " The address was {}. Check the model's name, and base_url under {}].":
    "请求的地址是 $1。请检查模型名称和 $2] 的接口地址。",
  "Check that the server is up, and base_url and proxy under {}].":
    "请确认服务器已启动，并检查 $1] 的接口地址和代理。",
  "Cannot reach ": "无法连接 ",
  "The certificate of {} is not trusted ({}). For a server of your own, start Roost with the path of its authority's certificate in the variable SSL_CERT_FILE.":
    "$1 的证书不受信任（$2）。如果是你自己的服务器，请把环境变量 SSL_CERT_FILE 设为其 CA 证书的路径，再启动 Roost。",
  "It went silent. If the model is just slow, raise timeout under {}].":
    "没有响应。如果只是模型较慢，请调高 $1] 的超时。",
  "No list of models came in {} seconds.": "$1 秒内没有收到模型列表。",
  " The provider offers: ": "该提供商提供：",
  "The answer was empty.": "回答为空。",
  "The answer was cut off.": "回答被截断。",
  "The connection broke: ": "连接中断：",
  " Lower context_size and max_tokens under {}, or change the plan.":
    "请调低 $1 的上下文长度和最大输出，或更换套餐。",
  " It has moved to {}. Change base_url under ": "地址已迁移到 $1。请修改接口地址：",
  "Check base_url and type under ": "请检查接口地址和类型：",
  "Cannot read the answer from ": "无法解析来自以下地址的回答：",
  "The request to {} failed: ": "请求 $1 失败：",
  "The prompt was blocked: ": "提示词被拦截：",
  "The answer broke off: ": "回答中断：",
  "The answer was withheld: ": "回答被拦截：",
  "The answer is too large.": "回答过大。",
  "no reason was given": "未说明原因",
  " called a tool, but its answer ignores the result. The model may be too small for tools, or its chat template may leave their results out.":
    " 调用了工具，但回答没有使用结果。模型可能太小，或聊天模板漏掉了工具结果。",
  " is never shown the tools: its chat template or its server ignores them. It can chat, but not use a tool. Choose a model that supports tools, or give the server a template that does (for llama.cpp, --jinja --chat-template-file FILE).":
    " 看不到工具：聊天模板或服务器忽略了它们。它可以聊天，但不能使用工具。请换用支持工具的模型或模板（llama.cpp 用 --jinja --chat-template-file 文件）。",
  "The tools take about {} of those tokens, which leaves little for the history. Give the server a larger context, or set small = true under [providers.{}].":
    "工具约占其中 $1 token，留给历史的很少。请加大服务器的上下文，或为 $2 开启 small。",
  "If max_tokens is set under [providers.{}], raise it.": "如果为 $1 设置了 max_tokens，请调高。",
  'The local model needs the "local" extra. Install it with `{}` and ask again, or choose another model with `roost init`.':
    "本地模型需要 local 扩展。请用 `$1` 安装后重试，或换一个模型。",
  "The local model stopped ({}). The next message starts it again.":
    "本地模型已停止（$1），下一条消息会重新启动它。",
  "The local model could not be downloaded ({}). Check the network and ask again, or set HF_ENDPOINT to a mirror of huggingface.co, or choose another model with `roost init`.":
    "无法下载本地模型（$1）。请检查网络后重试，或把 HF_ENDPOINT 设为 huggingface.co 的镜像，或换一个模型。",
  'Choose one in the dashboard, or set `default = "PROVIDER:MODEL"` under [models] in config.toml.':
    "请在“设置”的“模型”中选择一个模型。",
  "Today's budget is spent ({}). Wait until midnight, ": "今天的预算已用完（$1）。请等到午夜，",
  "This month's budget is spent ({}). Wait until next month, ": "本月的预算已用完（$1）。请等到下个月，",
  "or raise its {}_tokens or {}_cost in config.toml.": "或在“设置”的“预算”中调高上限。",

  // Platforms
  "Its settings are valid.": "设置有效。",
  "It is turned off.": "已关闭。",
  "Logged in as ": "已登录：",
  "Logged in to {} as ": "已登录 $1：",
  "It will answer at {} on the web server.": "它将在网页服务器的 $1 上应答。",
  "It will wait for the OneBot side at {}/.": "它将在 $1/ 等待 OneBot 端连接。",
  "The OneBot side has not connected yet.": "OneBot 端尚未连接。",
  "The connection to the OneBot side has closed.": "与 OneBot 端的连接已断开。",
  "Roost cannot listen on {} ({}). Free the port, or change listen.":
    "Roost 无法监听 $1。请释放该端口，或更改监听地址。",
  "Nothing answers at {}. Start the OneBot side, with its WebSocket server turned on.":
    "$1 没有响应。请启动 OneBot 端，并开启它的 WebSocket 服务器。",
  "QQ is logged out, although the OneBot side is running. Log in again there.":
    "OneBot 端在运行，但 QQ 已退出登录。请在那里重新登录。",
  "Telegram does not accept the token. Get the current one from @BotFather, and set it as token.":
    "Telegram 不接受此令牌。请从 @BotFather 获取当前的令牌并填入。",
  "Telegram cannot be reached: ": "无法连接 Telegram：",
  " Privacy mode is on: in groups it sees commands and replies only.":
    "隐私模式已开启：在群里它只能看到命令和回复。",
  " Check the network, and [adapters.{}].": "请检查网络和平台 $1 的设置。",
  "It chats on this terminal.": "它在此终端中聊天。",
  "It reads stdin and answers on stdout.": "它从标准输入读取，在标准输出回答。",
  'set either url = "ws://127.0.0.1:3001/" (Roost connects to OneBot) or listen = "127.0.0.1:6199" (OneBot connects to Roost)':
    "请填写地址（如 ws://127.0.0.1:3001/，由 Roost 连接 OneBot）或监听地址（如 127.0.0.1:6199，由 OneBot 连接 Roost），二者选一",
  "whoever can reach the listen address could speak as an admin. Set access_token, here and on the OneBot side":
    "能访问监听地址的人都可以冒充管理员。请在这里和 OneBot 端都设置访问令牌",
  " answered HTTP {}. Check that it is the OneBot side's WebSocket server.":
    " 返回了 HTTP $1。请确认它是 OneBot 端的 WebSocket 服务器。",
  " does not say who is logged in. Check that it speaks OneBot v11.":
    " 没有返回登录的账号，请确认它使用 OneBot v11。",
  "The OneBot side refused the access token. Set access_token to the one that it is set up with.":
    "OneBot 端拒绝了访问令牌，请填写与它一致的令牌。",
  "The connection to the OneBot side was lost.": "与 OneBot 端的连接已丢失。",
  "The OneBot side is not connected.": "OneBot 端未连接。",
  "The OneBot side did not answer {} within {} s.": "OneBot 端在 $2 秒内没有响应 $1。",
  " failed with code ": " 失败，错误码 ",
  "Not tried: the secret. A login would throw out a running bot. WeCom was reached.":
    "可以连上企业微信。未测试 Secret，因为再次登录会挤掉正在运行的机器人。",
  "DingTalk accepts the app's credentials.": "钉钉接受了应用凭证。",
  "Feishu knows this bot as ": "飞书上的机器人名称是 ",
  "Feishu does not accept the app_id and the app_secret. Copy them from the app's Credentials & Basic Info.":
    "飞书不接受 app_id 和 app_secret。请从应用的“凭证与基础信息”中复制。",
  "For Lark, set api_url to ": "如果使用 Lark，请把 api_url 设为 ",
  "DingTalk does not accept the client_id and the client_secret. Copy them from the app's credentials at open-dev.dingtalk.com.":
    "钉钉不接受 client_id 和 client_secret。请从 open-dev.dingtalk.com 的“凭证与基础信息”中复制。",
  "WeCom does not accept the bot_id and the secret. Copy them from the AI bot's API settings, with the long connection chosen.":
    "企业微信不接受 bot_id 和 secret。请在智能机器人的 API 配置中选择长连接后复制。",
  "Another program has connected with this bot_id, and WeCom allows only one. Stop it, and restart Roost.":
    "另一个程序用这个 bot_id 建立了连接，而企业微信只允许一个。请停止它，然后重启 Roost。",
  "QQ knows this bot as ": "此机器人在 QQ 上的名称是 ",
  " refused it: ": " 拒绝了请求：",
  "QQ takes only a few replies to each message, and does not let this bot write first.":
    "QQ 对每条消息只接受少量回复，且不允许此机器人主动发言。",
  "QQ does not accept the app_id and the secret. Copy the AppID and the AppSecret from the bot's development settings at q.qq.com.":
    "QQ 不接受此 AppID 和密钥，请从 q.qq.com 的开发设置中复制。",
  "QQ does not accept this machine's IP address. Add its public address to the IP whitelist in the bot's development settings at q.qq.com, then restart Roost.":
    "QQ 不接受本机的 IP。请把公网 IP 加入 q.qq.com 开发设置的白名单，然后重启 Roost。",
  "QQ has not granted this bot group and private messages, or buttons. Check its rights at q.qq.com.":
    "此机器人没有群聊、私聊或按钮的权限，请在 q.qq.com 检查。",
  'The bot is not published. Set api_url to "{}" until it is.':
    "机器人尚未上线。上线前请把 API 地址设为 $1。",
  "QQ has banned this bot. See why at q.qq.com.": "QQ 已封禁此机器人，请在 q.qq.com 查看原因。",
  '"qq" is for official bots. For NapCat and the like, set type = "onebot"':
    "qq 类型用于官方机器人。NapCat 等请选择 onebot 类型",
  "What answers at api_url is not Telegram's Bot API.": "该 API 地址不是 Telegram 的 Bot API。",
  "Telegram has not answered in time.": "Telegram 未及时响应。",
  "Another program is polling Telegram with this token. Stop it, or give this bot its own token.":
    "另一个程序正在使用此令牌。请停止它，或为此机器人另配令牌。",
  "This token has a webhook, so Telegram does not let Roost poll. Stop the program that set it and call the Bot API's deleteWebhook, or set webhook_url.":
    "此令牌已设置 Webhook，无法轮询。请停止设置它的程序并调用 deleteWebhook，或填写 Webhook 地址。",
  "Discord does not accept the token. Reset it on the Bot page of the Developer Portal, and set it as token.":
    "Discord 不接受此令牌。请在开发者门户的 Bot 页面重置并填入。",
  "Discord does not grant this bot {}. Turn it on under Privileged Gateway Intents on the Bot page of the Developer Portal, or set ":
    "Discord 未授予此机器人 $1。请在开发者门户 Bot 页面的 Privileged Gateway Intents 中开启，或设置 ",
  "Discord cannot be reached: ": "无法连接 Discord：",
  "Discord has closed the connection.": "Discord 关闭了连接。",
  "Slack cannot be reached: ": "无法连接 Slack：",
  "Slack does not accept ": "Slack 不接受 ",
  "Copy the Bot User OAuth Token from the app's OAuth & Permissions page.":
    "请从应用的 OAuth & Permissions 页面复制 Bot User OAuth Token。",
  "Make one with the scope connections:write on the app's Basic Information page.":
    "请在应用的 Basic Information 页面创建带 connections:write 权限的令牌。",
  "The Slack app lacks the scope {}. Add it, and reinstall the app.":
    "Slack 应用缺少权限 $1，请添加后重新安装应用。",
  "Socket Mode is off for this Slack app. Turn it on in the app's settings.":
    "此 Slack 应用未开启 Socket Mode，请在应用设置中开启。",
  "The bot is not in this channel. Add it with /invite.": "机器人不在此频道中，请用 /invite 添加。",
  "set either access_token, or user and password": "请填写访问令牌，或用户名和密码，二者选一",
  "The login failed. ": "登录失败。",
  "The homeserver does not know access_token. Get a new one, and set it.":
    "主服务器不认识此访问令牌，请重新获取并填入。",
  " answered HTTP {}. If that lasts, check that homeserver is the address of its client API.":
    " 返回了 HTTP $1。如果持续如此，请确认填写的是客户端 API 的地址。",
  " cannot be reached ({}).": " 无法连接（$1）。",
  "Check server and tls: port 6697 usually needs tls = true, and 6667 tls = false.":
    "请检查服务器和 TLS：6697 端口通常要开启 TLS，6667 则要关闭。",
  "The IRC server closed the connection: ": "IRC 服务器关闭了连接：",
  "The IRC server wants another server password. Set password.": "IRC 服务器密码不正确，请重新填写。",
  "The IRC login failed: {}. Check sasl_username and sasl_password.":
    "IRC 登录失败：$1。请检查 SASL 用户名和密码。",
  'The IRC server refuses the nick "{}": {}. Change nick.': "IRC 服务器拒绝昵称“$1”：$2。请换一个。",
  "The certificate of {} is not trusted ({}). For a server of your own, name its authority's certificate in ca_file.":
    "$1 的证书不受信任（$2）。自建服务器请在 CA 文件中填写签发机构的证书。",
  "WhatsApp takes a message only within 24 hours of the user's last one.":
    "WhatsApp 只接受在用户最后一条消息后 24 小时内发出的消息。",
  "WhatsApp does not accept the token. The one on the API Setup page soon expires, so generate a system user's token in Meta's business settings, and set it as token.":
    "WhatsApp 不接受此令牌。API Setup 页面的令牌很快过期，请在 Meta 商务设置中生成系统用户令牌并填入。",
  "It is {}. Its webhook must reach {} on the bot's web server, which is not tried.":
    "号码是 $1。Webhook 必须能访问机器人网页服务器上的 $2，这一点未测试。",
  "Set phone_number_id to the Phone number ID on the API Setup page, which is not the number itself, and check that the token has the right to it.":
    "请填写 API Setup 页面上的 Phone number ID（不是电话号码本身），并确认令牌有权使用它。",
  "The Satori gateway refused the token. Set token to the one that it is set up with.":
    "Satori 网关拒绝了令牌，请填写与它一致的令牌。",
  "The Satori gateway has several logins: {}. Set platform, and if need be account, to one of them. Give each other one an adapter of its own.":
    "Satori 网关有多个登录：$1。请填写其中一个的平台，必要时填写账号；其余的请分别添加。",
  "The Satori gateway is running, but its login is not online.": "Satori 网关在运行，但账号不在线。",
  " cannot be reached: ": " 无法连接：",
  "The platform was away for longer than outbox under [retention].": "平台离线的时间超过了待发消息的保留期。",
  "It waited for longer than outbox under [retention].": "等待的时间超过了待发消息的保留期。",
  "The platform did not confirm this in time. It may still arrive.": "平台未及时确认，消息仍可能送达。",
  "The connection to the platform broke each time that this was sent. It may be too large.":
    "每次发送时连接都会中断，消息可能过大。",
  "The reason is no longer kept.": "原因已不再保留。",

  // Plugins
  "Expected a git URL or the URL of a zip, such as ": "应为 Git 地址或 zip 的地址，例如 ",
  " Check the address, and that you may read it.": "请检查地址，以及你是否有读取权限。",
  "It cannot be unpacked: {}. Name a folder, a zip or a git URL.": "无法解压：$1。请提供 zip 或 Git 地址。",
  "it is not a zip, or it is damaged": "它不是 zip，或已损坏",
  "it needs a password": "它需要密码",
  " is installed already. Update it on its page in the dashboard, or with `{}`.":
    " 已安装。请在它的页面上更新，或运行 `$1`。",
  'There is a plugin "{}" already. Update or remove that one.': "已有插件“$1”，请更新或移除它。",
  'There is no plugin "{}".': "没有插件“$1”。",
  " holds no plugin. Add a main.py.": " 中没有插件，请添加 main.py。",
  " defines no plugin: there is no subclass of core.plugin.BasePlugin.":
    " 没有定义插件：缺少 core.plugin.BasePlugin 的子类。",
  " Nothing was changed.": "未做任何改动。",
  "The new version does not load, so nothing was changed.": "新版本无法加载，因此未做任何改动。",
  "It is not known where {} came from. Give a zip or a URL in the dashboard, or run `roost plugin update {} SOURCE`.":
    "不知道 $1 的来源，请提供 zip 或地址。",
  "That is {}, and no version of {}. Nothing was changed. Install it as a plugin of its own.":
    "这是 $1，不是 $2 的某个版本。未做任何改动，请把它作为单独的插件安装。",
  " has none of its old tools and commands. If that was another plugin, roll back.":
    " 原有的工具和命令都不见了。如果选错了插件，请回滚。",
  " was the class {}, and is now {}. If that is another plugin, roll back.":
    " 原来的类是 $1，现在是 $2。如果选错了插件，请回滚。",
  "The zip is empty. Choose another.": "zip 是空的，请另选一个。",
  " is a link or a git checkout of your own. Change it by hand.":
    " 是你自己的链接或 Git 工作目录，请手动修改。",
  " links out of the plugin. Replace it with a copy.": " 链接到了插件之外，请换成副本。",
  "The zip holds over {} MB or {} files. If that is meant, unpack it yourself and install the folder.":
    "zip 超过了 $1 MB 或 $2 个文件。如确有需要，请自行解压后安装文件夹。",
  'The zip is refused: its entry "{}" leads out of its folder.': "已拒绝该 zip：其中的“$1”指向文件夹之外。",
  ' has the id "{}", as {} does. Remove one of them.': " 的 ID“$1”与 $2 相同，请移除其中一个。",
  "The plugin's files cannot be read or written: ": "无法读写插件的文件：",
  "its requirements could not be installed: ": "无法安装它的依赖：",
  " is not UTF-8 text. Save the file as UTF-8.": " 不是 UTF-8 文本，请以 UTF-8 保存。",
  "The index {} cannot be fetched, ": "无法获取索引 $1，",
  "so its plugins are missing": "因此缺少其中的插件",
  "so its copy of {} is used": "因此使用 $1 的副本",
  " Try again, or install the plugin by its URL.": "请重试，或用地址安装插件。",
  "Every plugin index is switched off. Name one under [indexes] in config.toml.":
    "所有插件索引都已关闭，请在 config.toml 的 [indexes] 下填写一个。",
  "The download failed: ": "下载失败：",
  "The download took more than {} s.": "下载超过了 $1 秒。",
  'there is no program "{}". ': "找不到程序“$1”。",
  "Put its arguments in args.": "请把参数填在“参数”中。",
  "Install it, or give its whole path.": "请安装它，或填写完整路径。",
  "the MCP server did not answer in time. Check that it is one, or raise its timeout.":
    "MCP 服务器未及时响应。请确认它是 MCP 服务器，或调高超时。",
  "the connection to the MCP server failed": "连接 MCP 服务器失败",
  ". Check that it is up.": "。请确认它已启动。",
  "the MCP server answered HTTP ": "MCP 服务器返回了 HTTP ",
  ". Check its headers, and that it is up.": "。请检查请求头，并确认它已启动。",
  "the MCP server exited": "MCP 服务器已退出",
  " Its last output:": "它最后的输出：",
  " was not run, because of its arguments: {}. Correct them and call it again.":
    " 因参数有误而未运行：$1。请改正后重试。",
  'There is no tool "{}".': "没有工具“$1”。",
  "the PDF is damaged": "PDF 已损坏",
  "it is locked by a password. ": "文件有密码。",
  "Save a copy without the password.": "请另存一份不带密码的副本。",
  "it is not text in any usual encoding, nor a document. Pictures and sound are not read. Save it as UTF-8 if it is text.":
    "它不是常见编码的文本，也不是文档。图片和声音无法读取；如果是文本，请以 UTF-8 保存。",
  "the PDF holds no text. If it is a scan, run it through OCR first.":
    "PDF 中没有文字。如果是扫描件，请先做 OCR。",
  "it is damaged, too large, or not a document": "文件已损坏、过大，或不是文档",
  "it is larger than file_mb, which is ": "文件超过了大小上限（MB）：",
  "Split it into smaller files.": "请拆分成较小的文件。",
  " is not text in any usual encoding. Save it as UTF-8.": " 不是常见编码的文本，请以 UTF-8 保存。",
  "Such a name is taken for a hidden or temporary file. Rename it.":
    "这样的名称会被当作隐藏或临时文件，请重命名。",
  "There is a file of that name already. Rename yours, or replace it.": "已有同名文件，请重命名或替换。",
  "No backup was made. ": "未能创建备份。",
  "There is no such backup.": "没有这个备份。",
  "There is no such persona.": "没有这个人格。",
  "There is no such reminder. It may have been sent.": "没有这个提醒，它可能已发出。",

  // Limits and logging in
  "The dashboard takes at most {} MB at once.": "控制台一次最多接收 $1 MB。",
  "The file is larger than the limit of {} MB.": "文件超过了 $1 MB 的上限。",
  "A message takes at most {} files. Send the rest in another.":
    "一条消息最多带 $1 个文件，其余的请另发一条。",
  "The message is longer than {} characters. Send it as a file.": "消息超过了 $1 个字符，请作为文件发送。",
  "Expected a plain name: no folder, no colon, and no dot at its start.":
    "名称不能包含路径或冒号，也不能以点开头。",
  "There is no such file. It may have expired.": "没有这个文件，它可能已过期。",
  "There is no such turn. It may have expired.": "没有这一轮对话，它可能已过期。",
  "That link has been used, or has expired.": "该链接已用过，或已过期。",
  "That is not the token.": "令牌不正确。",
  "Too many wrong tokens. Try again in a minute.": "令牌错误次数过多，请一分钟后再试。",
  "The message is empty. Give a text or a file.": "消息为空，请输入文字或添加文件。",
  "Only a recent message of your own can be edited or deleted.": "只能编辑或删除你自己最近的消息。",
  "search: expected at most {} characters.": "搜索内容最多 $1 个字符。",
  "A page of another origin sent this. Behind a proxy, set public_url under [web].":
    "请求来自其他站点的页面。使用反向代理时，请设置 [web] 下的 public_url。",

  // Not in the source as they stand: Pydantic's, and those with a word filled in
  " matches no tool.": " 匹配不到任何工具。",
  " matches no command.": " 匹配不到任何命令。",
  " matches no plugin.": " 匹配不到任何插件。",
  "expected greater than or equal to ": "应不小于 ",
  "expected less than or equal to ": "应不大于 ",
  "expected greater than ": "应大于 ",
  "expected less than ": "应小于 ",
  "expected a valid string": "应为文字",
  "expected a valid list": "应为列表",
  "String should match pattern ": "应符合格式 ",
  "expected a valid integer": "应为整数",
  "expected a valid number": "应为数字",
  "expected a valid boolean": "应为是或否",
  "String should have at least {} character": "至少应有 $1 个字符",
  "String should have at most {} characters": "最多 $1 个字符",
};
