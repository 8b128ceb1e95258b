//! All calls into `wgpu`. Every fault of the device becomes an `Err`.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use wgpu::{BufferUsages as Use, DeviceType};

use super::{Adapter, Dispatch, Params};

pub(super) type Pipeline = wgpu::ComputePipeline;
pub(super) type Buffer = wgpu::Buffer;

/// Each dispatch's parameters begin at a multiple of this, which every device accepts.
const PARAMS_STRIDE: usize = 256;

/// The most dispatches with parameters of their own in one submission.
pub(super) const MOST_DISPATCHES: usize = 16;

/// A device that takes longer for one submission counts as lost.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct Context {
    device: wgpu::Device,
    queue: wgpu::Queue,
    layout: wgpu::BindGroupLayout,
    /// The first fault. No result counts after it.
    fault: Arc<OnceLock<String>>,
}

/// The buffers of `common.wgsl`.
#[derive(Debug)]
pub(super) struct Bindings {
    group: wgpu::BindGroup,
    params: Buffer,
}

/// A submission, and the buffer that receives its results.
#[derive(Debug)]
pub(super) struct Pending {
    index: wgpu::SubmissionIndex,
    staging: Buffer,
    mapped: Arc<OnceLock<bool>>,
}

fn enumerate() -> Vec<(wgpu::Adapter, Adapter)> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    let instance = wgpu::Instance::new(descriptor);
    let mut found = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    let order = [DeviceType::DiscreteGpu, DeviceType::IntegratedGpu, DeviceType::VirtualGpu];
    let rank =
        |own: &wgpu::Adapter| order.iter().position(|&kind| kind == own.get_info().device_type);
    found.sort_by_key(|own| rank(own).unwrap_or(order.len()));
    let describe = |own: wgpu::Adapter| {
        let info = own.get_info();
        let (interface, is_software) =
            (format!("{:?}", info.backend), info.device_type == DeviceType::Cpu);
        (own, Adapter { name: info.name, interface, is_software })
    };
    found.into_iter().map(describe).collect()
}

pub(super) fn adapters() -> Vec<Adapter> {
    enumerate().into_iter().map(|pair| pair.1).collect()
}

impl Context {
    pub fn open(suits: &dyn Fn(&Adapter) -> bool) -> Result<(Self, Adapter), String> {
        let found = enumerate().into_iter().find(|pair| suits(&pair.1));
        let (own, adapter) = found.ok_or("no GPU adapter was found")?;
        let wgpu::Limits { max_buffer_size, max_storage_buffer_binding_size, .. } = own.limits();
        let required_limits =
            wgpu::Limits { max_buffer_size, max_storage_buffer_binding_size, ..Default::default() };
        let request =
            own.request_device(&wgpu::DeviceDescriptor { required_limits, ..Default::default() });
        let (device, queue) = pollster::block_on(request)
            .map_err(|error| format!("the adapter `{}` does not open: {error}", adapter.name))?;
        let fault = Arc::new(OnceLock::new());
        let [failed, lost] = [fault.clone(), fault.clone()];
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
            failed
                .get_or_init(|| error.to_string().split_whitespace().collect::<Vec<_>>().join(" "));
        }));
        device.set_device_lost_callback(move |_, _| _ = lost.set("the device was lost".to_owned()));
        let entry = |binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: match binding {
                    0 => wgpu::BufferBindingType::Uniform,
                    _ => wgpu::BufferBindingType::Storage { read_only: binding < 3 },
                },
                has_dynamic_offset: binding == 0,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..7).map(entry).collect();
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        Ok((Self { device, queue, layout, fault }, adapter))
    }

    pub fn destroy(&self) {
        self.fault.get_or_init(|| "the device was lost".to_owned());
        self.device.destroy();
    }

    pub fn check(&self) -> Result<(), String> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    pub fn compile(&self, source: &str) -> Result<Pipeline, String> {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module =
            self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&self.layout)],
            ..Default::default()
        });
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        self.check().map(|()| pipeline)
    }

    fn allocate(&self, bytes: usize, usage: Use) -> Buffer {
        let size = bytes.next_multiple_of(16).max(16) as u64;
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// So many words of zeros.
    pub fn buffer(&self, words: usize) -> Result<Buffer, String> {
        if 4 * words as u64 > self.device.limits().max_storage_buffer_binding_size {
            return Err(format!("it has no room for a buffer of {} MB", words >> 18));
        }
        let buffer = self.allocate(4 * words, Use::STORAGE | Use::COPY_SRC | Use::COPY_DST);
        self.check().map(|()| buffer)
    }

    /// Takes effect after all earlier submissions, and before the next.
    pub fn write(&self, buffer: &Buffer, words: &[u32]) {
        self.queue.write_buffer(buffer, 0, bytemuck::cast_slice(words));
    }

    pub fn bind(&self, buffers: [&Buffer; 6]) -> Bindings {
        let params = self.allocate(MOST_DISPATCHES * PARAMS_STRIDE, Use::UNIFORM | Use::COPY_DST);
        let size = wgpu::BufferSize::new(size_of::<Params>().next_multiple_of(16) as u64);
        let first =
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &params, offset: 0, size });
        let resources = [first].into_iter().chain(buffers.map(Buffer::as_entire_binding));
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.layout,
            entries: &entries,
        });
        Bindings { group, params }
    }

    /// Runs `script` so many times, and then reads these words.
    pub fn submit(
        &self,
        (pipeline, bindings): (&Pipeline, &Bindings),
        (script, repeats): (&[Dispatch], usize),
        reads: &[(&Buffer, Range<usize>)],
    ) -> Result<Pending, String> {
        let mut params = vec![0; script.len() * PARAMS_STRIDE / 4];
        for (words, (own, _)) in params.chunks_mut(PARAMS_STRIDE / 4).zip(script) {
            words[..own.len()].copy_from_slice(own);
        }
        self.write(&bindings.params, &params);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        for (position, (_, [x, y])) in
            script.iter().enumerate().cycle().take(repeats * script.len())
        {
            pass.set_bind_group(0, &bindings.group, &[(position * PARAMS_STRIDE) as u32]);
            pass.dispatch_workgroups(*x, *y, 1);
        }
        drop(pass);
        let bytes = reads.iter().map(|read| 4 * read.1.len()).sum();
        let (staging, mut at) = (self.allocate(bytes, Use::MAP_READ | Use::COPY_DST), 0);
        for (buffer, words) in reads.iter().filter(|read| !read.1.is_empty()) {
            let length = 4 * words.len() as u64;
            encoder.copy_buffer_to_buffer(buffer, 4 * words.start as u64, &staging, at, length);
            at += length;
        }
        let commands = encoder.finish();
        self.check()?;
        let index = self.queue.submit([commands]);
        self.check()?;
        let (index, mapped) = (index.ok_or("it refused the work")?, Arc::new(OnceLock::new()));
        let signal = mapped.clone();
        staging.map_async(wgpu::MapMode::Read, .., move |result| _ = signal.set(result.is_ok()));
        Ok(Pending { index, staging, mapped })
    }

    /// The words that a submission read, perhaps with padding after them.
    pub fn wait(&self, Pending { index, staging, mapped }: Pending) -> Result<Vec<u32>, String> {
        // Another thread's poll may be the one that delivers the result.
        while mapped.get().is_none() {
            self.check()?;
            let until = wgpu::PollType::Wait {
                submission_index: Some(index.clone()),
                timeout: Some(PATIENCE),
            };
            self.device.poll(until).map_err(|error| error.to_string())?;
        }
        self.check()?;
        let view = staging.get_mapped_range(..).map_err(|error| error.to_string())?;
        let words = view.as_chunks().0.iter().map(|&bytes| u32::from_ne_bytes(bytes)).collect();
        self.check().map(|()| words)
    }
}
