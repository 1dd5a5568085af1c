import { BenchPanel } from "./bench/panel.js";
import { ChatPanel } from "./chat/panel.js";
import { find, ignoreDisabledButtons } from "./dom.js";
import { Gpu } from "./gpu.js";
import { OcrPanel } from "./ocr/panel.js";
import { ShaderPanel } from "./shader/panel.js";
import { Tabs } from "./tabs.js";
import { TrainPanel } from "./train/panel.js";
import { type FileTaker, catchFiles } from "./transfer.js";

const tabs = new Tabs(find("tabs", HTMLElement));
const gpu = new Gpu();
const train = new TrainPanel(gpu);
const takers: Record<string, FileTaker> = {
  chat: new ChatPanel(gpu),
  train,
  ocr: new OcrPanel(gpu),
  shader: new ShaderPanel(),
};

new BenchPanel(gpu, () => train.pause());
ignoreDisabledButtons();
catchFiles(() => takers[tabs.current]);
gpu.connect();
