package muslin;

import java.util.Date;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.azurebfs.extensions.CustomTokenProviderAdaptee;

/**
 * Gives ABFS the storage token that is among a session's settings.
 *
 * <p>Hadoop's own providers insist on TLS, which a tunnel to loopback does not have. They would also need the
 * job's refresh token, which opens more than storage.
 */
public final class SessionToken implements CustomTokenProviderAdaptee {
    private String token;

    @Override
    public void initialize(Configuration settings, String account) {
        token = settings.getRaw("fs.azure.muslin.token");
    }

    @Override
    public String getAccessToken() {
        return token;
    }

    /** There is no other to change to, and OneLake says when this one has expired. */
    @Override
    public Date getExpiryTime() {
        return new Date(Long.MAX_VALUE);
    }
}
