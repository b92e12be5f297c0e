package dev.gpumon.node.kubelet;

import com.google.protobuf.MessageLite;
import dev.gpumon.base.Threads;
import dev.gpumon.proto.PodResourcesApi.AllocatableReply;
import dev.gpumon.proto.PodResourcesApi.ListReply;
import dev.gpumon.proto.PodResourcesApi.Request;
import io.grpc.CallOptions;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.buffer.UnpooledByteBufAllocator;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollDomainSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.unix.DomainSocketAddress;
import io.grpc.protobuf.lite.ProtoLiteUtils;
import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;

/**
 * Asks the kubelet which devices each container has. It calls the PodResources API over the
 * kubelet's socket.
 */
public final class KubeletClient implements AutoCloseable {
  public static final MethodDescriptor<Request, ListReply> LIST =
      method("List", ListReply.getDefaultInstance());
  public static final MethodDescriptor<Request, AllocatableReply> ALLOCATABLE =
      method("GetAllocatableResources", AllocatableReply.getDefaultInstance());

  private final Path socket;
  private final EventLoopGroup loop = new EpollEventLoopGroup(1, Threads.named("kubelet"));
  private final ManagedChannel channel;

  public KubeletClient(Path socket) {
    this.socket = socket;
    this.channel =
        NettyChannelBuilder.forAddress(
                new DomainSocketAddress(socket.toString()), InsecureChannelCredentials.create())
            .channelType(EpollDomainSocketChannel.class, DomainSocketAddress.class)
            .eventLoopGroup(loop)
            // The default pool would hold megabytes for a few small replies.
            .withOption(ChannelOption.ALLOCATOR, new UnpooledByteBufAllocator(false))
            .withOption(ChannelOption.SO_KEEPALIVE, null)
            .overrideAuthority("localhost")
            .directExecutor()
            .maxInboundMessageSize(16 << 20)
            .build();
  }

  public Assignments read() throws IOException {
    try {
      return Assignments.of(
          call(LIST, KubeletReplies::list), call(ALLOCATABLE, KubeletReplies::offered));
    } catch (StatusRuntimeException e) {
      // Our caller sets the pace of retries; gRPC's own would grow to two minutes.
      channel.resetConnectBackoff();
      throw new IOException(
          "the kubelet does not answer on " + socket + " (" + e.getStatus().getCode() + ")", e);
    }
  }

  private interface ReplyReader<T> {
    T read(InputStream reply) throws IOException;
  }

  private <T> T call(MethodDescriptor<Request, ?> method, ReplyReader<T> reader) {
    var reply =
        new MethodDescriptor.Marshaller<T>() {
          @Override
          public InputStream stream(T value) {
            throw new UnsupportedOperationException("a client sends no reply");
          }

          @Override
          public T parse(InputStream in) {
            try {
              return reader.read(in);
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            }
          }
        };
    return ClientCalls.blockingUnaryCall(
        channel,
        method.toBuilder(method.getRequestMarshaller(), reply).build(),
        CallOptions.DEFAULT.withDeadlineAfter(10, TimeUnit.SECONDS),
        Request.getDefaultInstance());
  }

  private static <T extends MessageLite> MethodDescriptor<Request, T> method(String name, T reply) {
    return MethodDescriptor.newBuilder(
            ProtoLiteUtils.marshaller(Request.getDefaultInstance()),
            ProtoLiteUtils.marshaller(reply))
        .setType(MethodDescriptor.MethodType.UNARY)
        .setFullMethodName("v1.PodResourcesLister/" + name)
        .build();
  }

  @Override
  public void close() {
    channel.shutdownNow();
    var unused = loop.shutdownGracefully();
  }
}
