// Fields from a JSON Schema. Each is { node, read }, and `read` gives undefined for one left empty.
import { h } from "./dom.js";
import { markChanged } from "./forms.js";
import { t } from "./i18n.js";
import { suggest } from "./pickers.js";
import { button, iconButton } from "./ui.js";

/** The names that core/base/secrets.py takes for those of secrets. */
const SECRET = /(keys?|token|secret|password|passwd|authorization|cookies?|credentials?)$/i;
const DEEPEST = 5; // A schema may refer to itself.

/** The schema of a text of several lines. */
export const LONG_TEXT = { type: "string", format: "textarea" };

let fieldsMade = 0;

/**
 * The fields of an object. `options` may have: `root`, the schema that holds the $defs; `keys`, to show
 * only those; `hints`, by key; `pickers`, which gives a key's `{ sources, isOrdered }`; `titleOf`, which names
 * the options of a choice; and `settings`, for readable labels, one-line texts and hidden secrets.
 */
export function fieldsOf(schema, values = {}, options = {}) {
  const context = { root: schema, depth: 0, ...options };
  const { properties = {}, required } = resolved(schema, context.root);
  const inner = { ...context, keys: undefined, depth: context.depth + 1 };
  const fields = (context.keys ?? Object.keys(properties))
    .filter((key) => Object.hasOwn(properties, key))
    .map((key) => {
      const isRequired = Array.isArray(required) && required.includes(key);
      const value = Object.hasOwn(values, key) ? values[key] : undefined;
      return [key, field(key, resolved(properties[key], context.root), value, { ...inner, key, isRequired })];
    });
  return {
    node: h(
      "div.fields",
      fields.map(([, { node }]) => node),
    ),
    read: () => Object.fromEntries(fields.map(([key, each]) => [key, each.read()])),
  };
}

/** With its reference followed, and without "or null". */
function resolved(schema, root, depth = 0) {
  if (schema?.constructor !== Object || depth > DEEPEST) return {};
  const { $ref, anyOf, oneOf, allOf, ...own } = schema;
  const kinds = (anyOf ?? oneOf ?? allOf ?? []).filter((kind) => kind.type !== "null");
  const target = $ref
    ? $ref
        .split("/")
        .slice(1)
        .reduce((part, key) => part?.[key], root)
    : kinds.length === 1 && kinds[0];
  const { title, ...base } = resolved(target, root, depth + 1);
  const whole = { ...base, ...own };
  const types = [whole.type].flat().filter((type) => type !== "null");
  return { ...whole, type: types.length === 1 ? types[0] : undefined };
}

function labelOf(key, { title }, { settings }) {
  if (!settings) return key;
  const spaced = key.replaceAll("_", " ");
  if (title && title.toLowerCase() !== spaced) return String(title);
  const words = spaced.replace(/\b(url|api|tls|id|mb|sasl|ca)\b/g, (word) => word.toUpperCase());
  return t(words.charAt(0).toUpperCase() + words.slice(1));
}

function boundsOf(schema) {
  const words = {
    minimum: t("at least {number}", { number: schema.minimum }),
    exclusiveMinimum: t("more than {number}", { number: schema.exclusiveMinimum }),
    maximum: t("at most {number}", { number: schema.maximum }),
    exclusiveMaximum: t("less than {number}", { number: schema.exclusiveMaximum }),
  };
  const given = Object.keys(words).filter((key) => typeof schema[key] === "number");
  return given.map((key) => words[key]).join(", ");
}

function field(key, schema, value, context) {
  const [id, name] = [`field-${++fieldsMade}`, labelOf(key, schema, context)];
  const about = [schema.description ?? context.hints?.get(key), !context.settings && boundsOf(schema)].filter(
    Boolean,
  );
  const hint = about.length ? h("div.note", { id: `${id}-hint` }, about.join(" · ")) : null;
  if (schema.readOnly) return { node: h("div.field.wide", h("strong", name), hint), read: () => value };
  const control = controlOf(schema, value, { ...context, name });
  const caption = [name, context.isRequired && h("span.required", { "aria-hidden": "true" }, " *")];
  let node;
  if (control.node.matches("div")) {
    node = h("fieldset.field.wide", h("legend", caption), hint, control.node);
  } else {
    Object.assign(control.node, { id });
    if (hint) control.node.setAttribute("aria-describedby", hint.id);
    const width = control.node.matches("textarea")
      ? ".wide"
      : control.node.type === "checkbox"
        ? ".check"
        : "";
    node = h(`div.field${width}`, h("label", { for: id }, caption), control.node, hint);
  }
  // What nobody touched is given back as it came, which keeps masks, references and unset defaults.
  let isTouched = context.isRequired && value === undefined;
  node.addEventListener("input", () => (isTouched = true));
  const result = { node, read: () => (isTouched ? control.read() : value) };
  // Emptying a text or a list that has a default makes it empty, so the way back is a button.
  if (context.settings && value !== undefined && schema.default?.length && !schema.enum) {
    const reset = () => {
      const fresh = field(key, schema, undefined, context);
      node.replaceWith(fresh.node);
      result.read = fresh.read;
      markChanged(fresh.node.parentNode);
    };
    node.append(button(t("Use the default"), reset, "quiet.reset"));
  }
  return result;
}

function controlOf(schema, value, context) {
  if (Array.isArray(schema.enum)) return choice(schema, value, context);
  if (schema.type === "boolean") return check(schema, value);
  if (schema.type === "integer" || schema.type === "number") return number(schema, value, context);
  if (schema.type === "string") return text(schema, value, context);
  if (context.depth < DEEPEST && schema.type === "array" && schema.items) return list(schema, value, context);
  if (context.depth < DEEPEST && Object.keys(schema.properties ?? {}).length)
    return table(schema, value, context);
  return json(schema, value, context);
}

function choice(schema, value, { isRequired, titleOf = String }) {
  const chosen = value ?? schema.default;
  const options = [
    ...new Set([
      ...(chosen == null ? [undefined] : [chosen]).filter((each) => !schema.enum.includes(each)),
      ...schema.enum,
    ]),
  ];
  const shown = (option) =>
    h("option", { selected: option === chosen, value: option ?? "" }, titleOf(option ?? ""));
  const node = h("select", { required: isRequired }, options.map(shown));
  return { node, read: () => options[node.selectedIndex] };
}

function check(schema, value) {
  const node = h("input", { type: "checkbox", checked: Boolean(value ?? schema.default) });
  return { node, read: () => node.checked };
}

function number(schema, value, { isRequired }) {
  const step = schema.type === "integer" ? 1 : "any";
  const attributes = {
    min: schema.minimum,
    max: schema.maximum,
    placeholder: schema.default,
    required: isRequired,
  };
  const node = h("input", { type: "number", step, value, ...attributes });
  node.addEventListener("input", () => {
    const isOutside =
      node.valueAsNumber <= schema.exclusiveMinimum || node.valueAsNumber >= schema.exclusiveMaximum;
    node.setCustomValidity(isOutside ? boundsOf(schema) : "");
  });
  return { node, read: () => (node.value === "" ? undefined : unrounded(node.valueAsNumber, node.value)) };
}

/** A whole number that JavaScript would round, such as a Discord id, is sent as the digits that were typed. */
function unrounded(value, typed) {
  if (Number.isSafeInteger(value) || !/^-?[1-9]\d*$/.test(typed)) return value;
  return JSON.rawJSON?.(typed) ?? typed;
}

function text(schema, value, { settings, root, key, isRequired, pickers }) {
  const isSecretName = settings && !root["x-declares-secrets"] && SECRET.test(key);
  const isSecret = schema.format === "password" || isSecretName;
  const isLong = schema.format === "textarea" || String(value ?? schema.default).includes("\n");
  const attributes = {
    // A required argument may be an empty text.
    required: isRequired && (schema.minLength > 0 || Boolean(settings && value === undefined)),
    minlength: schema.minLength,
    maxlength: schema.maxLength,
  };
  const node =
    !isSecret && (isLong || !settings)
      ? h(isLong ? "textarea.long" : "textarea", { rows: 1, ...attributes })
      : h("input", { ...attributes, ...(isSecret && { type: "password", autocomplete: "new-password" }) });
  node.value = value ?? (isSecret ? "" : (schema.default ?? ""));
  if (pickers?.(key)) suggest(node, pickers(key).sources);
  return { node, read: () => node.value || (isRequired || schema.default ? "" : undefined) };
}

function list(schema, value, context) {
  const [kind, rows, items] = [resolved(schema.items, context.root), h("div.items"), new Map()];
  const { minItems = 0, maxItems = Infinity } = schema;
  const add = (item) => {
    const isRequired = context.isRequired && items.size < minItems;
    const name = `${context.name} ${items.size + 1}`;
    const control = controlOf(kind, item, { ...context, name, isRequired, depth: context.depth + 1 });
    const remove = () => {
      items.delete(line);
      line.remove();
      more.hidden = false;
      markChanged(rows);
    };
    const moveUp = () => {
      line.previousSibling?.before(line);
      markChanged(rows);
    };
    const line = h(
      "div.item",
      control.node,
      context.pickers?.(context.key)?.isOrdered && h("span.up", iconButton("up", t("Move up"), moveUp)),
      items.size >= minItems && iconButton("close", t("Remove"), remove),
    );
    control.node.ariaLabel = name;
    items.set(line, control);
    rows.append(line);
    more.hidden = items.size >= maxItems;
    return control.node;
  };
  const more = button(t("Add"), () => add().focus(), "quiet");
  const given = [value ?? schema.default ?? []].flat();
  given.forEach((item) => add(item));
  while (items.size < Math.min(Math.max(minItems, kind.type === "boolean" ? 0 : 1), 20)) add();
  const read = () => {
    const found = [...rows.children]
      .map((line) => items.get(line).read())
      .filter((item) => item !== undefined);
    return found.length || schema.default?.length || context.isRequired ? found : undefined;
  };
  return { node: h("div.list", rows, more), read };
}

function table(schema, value, context) {
  const given = value?.constructor === Object ? value : {};
  const own = context.isRequired ? schema : { ...schema, required: [] };
  const { node, read } = fieldsOf(own, given, { ...context, pickers: undefined });
  return { node: h("div.nested", node), read: () => ({ ...given, ...read() }) };
}

/** For what no other control fits. Where any value will do, what is not JSON is a text. */
function json(schema, value, { isRequired, name }) {
  const placeholder = schema.default == null ? "JSON" : JSON.stringify(schema.default);
  const node = h("textarea.mono", { rows: 1, placeholder, required: isRequired, spellcheck: "false" });
  node.value = value === undefined ? "" : JSON.stringify(value, null, 2);
  const parse = () => {
    try {
      return JSON.parse(node.value, (_, item, found) => unrounded(item, found?.source));
    } catch {
      if (schema.type) throw new Error(t("{name} is not valid JSON.", { name }));
      return node.value;
    }
  };
  const read = () => {
    if (!node.value.trim()) return undefined;
    const parsed = parse();
    if (schema.type === "object" && parsed?.constructor !== Object)
      throw new Error(t("{name} must be a JSON object, in curly brackets.", { name }));
    if (schema.type === "array" && !Array.isArray(parsed))
      throw new Error(t("{name} must be a JSON list, in square brackets.", { name }));
    return parsed;
  };
  return { node, read };
}
