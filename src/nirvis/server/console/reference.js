// The API screen, from the service's own OpenAPI document.

import { get } from "./api.js";
import { $, element, guarded, report } from "./dom.js";

function routes({ paths, components: { schemas } }) {
  const resolved = (schema) => (schema?.$ref ? schemas[schema.$ref.split("/").pop()] : schema);
  const bodyOf = (part) => Object.entries(part?.content ?? {})[0] ?? [];

  function shape(given) {
    const { properties, items, prefixItems, anyOf, enum: values, type } = resolved(given);
    if (properties) return `{${Object.entries(properties).map(([name, inner]) => `${name}: ${shape(inner)}`).join(", ")}}`;
    if (items || prefixItems) return `[${(prefixItems ?? [items]).map(shape).join(", ")}]`;
    return (anyOf?.map(shape) ?? values?.map((value) => `"${value}"`) ?? [type]).join(" | ");
  }

  function fieldRows({ parameters = [], requestBody }) {
    const { properties = {}, required = [] } = resolved(bodyOf(requestBody)[1]?.schema) ?? {};
    const sent = Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) }));
    return [...parameters, ...sent].map(({ name, schema, required: isRequired }) =>
      [name, `${schema.description ?? ""} ${isRequired ? "Required." : `Default: ${schema.default ?? "none"}.`}`]);
  }

  function answerRows({ responses }) {
    return Object.entries(responses).map(([status, response]) => {
      const [type, content] = bodyOf(response);
      if (status >= 300) return [status, response.description];
      return [status, content?.schema ? element("code", shape(content.schema)) : type ?? "Done, with no content."];
    });
  }

  const table = (rows) => element("dl", rows.flatMap(([term, text]) => [element("dt", term), element("dd", text)]));
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, route]) =>
      element("section", element("h3", `${method.toUpperCase()} ${path}`), element("p", route.description), table(fieldRows(route)), table(answerRows(route)))));
}

export function startReference() {
  guarded($("api-status"), async () => {
    report($("api-status"), "Loading…");
    $("routes").replaceChildren(...routes(await get("/openapi.json")));
    report($("api-status"), "");
  })();
}
