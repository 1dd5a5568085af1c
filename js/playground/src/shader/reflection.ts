// What a translated shader asks of its caller, as tables.
import type { DxbcAttribute, DxbcBinding, DxbcMember, DxbcReflection } from "weft-gpu";
import { table } from "../dom.js";

function kindOf({ buffer, sampler, texture, storageTexture }: DxbcBinding): string {
  if (buffer) return `${buffer.type ?? "uniform"} buffer`;
  if (sampler) return `${sampler.type ?? "filtering"} sampler`;
  if (texture) return `${texture.viewDimension ?? "2d"} ${texture.sampleType ?? "float"} texture`;
  return `${storageTexture?.format ?? ""} storage texture`;
}

function bindingRow(binding: DxbcBinding): string[] {
  const { register, space, name, group } = binding;
  const place = space === 0 ? register : `${register}, space${space}`;
  return [place, name, `${group}, ${binding.binding}`, kindOf(binding)];
}

/** As HLSL spells it. */
function typeOf({ type, rows = 1, columns = 1, elements }: DxbcMember): string {
  const shape = rows > 1 ? `${rows}x${columns}` : columns > 1 ? String(columns) : "";
  return `${type}${shape}${elements > 0 ? `[${elements}]` : ""}`;
}

function memberRow(member: DxbcMember): string[] {
  return [member.name, typeOf(member), String(member.offset), String(member.size)];
}

function attributeRow({ semantic, semanticIndex, location, builtin }: DxbcAttribute): string[] {
  const target = builtin === undefined ? `@location(${location ?? ""})` : `@builtin(${builtin})`;
  return [`${semantic}${semanticIndex}`, target];
}

export function reflectionTables(reflection: DxbcReflection): HTMLElement[] {
  const { bindings, entryPoints, requiredFeatures, requiredLimits } = reflection;
  const needs = [
    ...requiredFeatures.map((feature) => [feature, "on"]),
    ...Object.entries(requiredLimits).map(([limit, least]) => [limit, String(least)]),
  ];
  const tables: Parameters<typeof table>[] = [
    ["Bindings", ["Register", "Name", "Group, binding", "Kind"], bindings.map(bindingRow)],
    ...bindings.map(
      ({ name, members = [] }): Parameters<typeof table> => [
        `Members of ${name}`,
        ["Name", "Type", "Offset", "Bytes"],
        members.map(memberRow),
      ],
    ),
    ["Inputs", ["Semantic", "In WGSL"], entryPoints.flatMap((e) => e.inputs.map(attributeRow))],
    ["Outputs", ["Semantic", "In WGSL"], entryPoints.flatMap((e) => e.outputs.map(attributeRow))],
    ["The device needs", ["Feature or limit", "Value"], needs],
  ];
  return tables.filter(([, , rows]) => rows.length > 0).map((parts) => table(...parts));
}
