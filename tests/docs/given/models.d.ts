declare const device: Device;
